"""The mathematics: arrays in, arrays out, many groups of cases at a time."""
