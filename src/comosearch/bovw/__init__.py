"""From a picture's local descriptors to one vector: word histograms and Fisher vectors."""
