"""The rest of the film: red cells, platelets and possible parasites."""
