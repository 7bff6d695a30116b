"""GaitBase, and the data sets of walking sequences that it is trained and tested on."""
