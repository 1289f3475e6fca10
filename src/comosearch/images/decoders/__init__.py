"""A decoder for each kind of file. `images.formats` chooses among them."""
