"""Labels, names and notes that tables and prose share."""
