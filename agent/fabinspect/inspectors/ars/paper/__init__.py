"""The method of Abdollahpour, Bockelmann and Dekorsy: a fixed mask and a CNN."""
