"""One module for each labelling tool, and the parts that several share (`tasks`, `crowd`)."""
