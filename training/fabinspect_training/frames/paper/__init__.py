"""Building the libraries of Purandare et al. (2019), and learning their two weights."""
