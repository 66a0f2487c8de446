"""Die to die: align an image with its reference, and weigh each difference against its noise."""
