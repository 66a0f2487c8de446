"""The method of Purandare et al. (2019): second-order differences and a distance in PCA space."""
