"""Response distributions and likelihoods, independent of any fitting library."""
