from fabinspect.inspectors.film.reading import Spectrum

READING = Spectrum
