"""One measurement to a file, each made from the film under the objective."""
