"""Where to look for cells: the monolayer, and the strategies that search it."""
