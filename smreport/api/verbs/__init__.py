"""One module for each verb, with the object that it returns."""
