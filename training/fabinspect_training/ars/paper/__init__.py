"""The method of Abdollahpour, Bockelmann and Dekorsy: a latitude mask learned with a CNN, and its GAN."""
