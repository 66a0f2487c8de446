"""The filter bank: a few kernels that span the whitened matched filters of every likely scan."""

import numpy as np
from scipy import fft

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Grid, Pattern
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_text

FILTERS = 6
RADIUS = 9  # cells
BLOCK = 4  # cells
SIDE = 96  # of the grid on which spectra are worked out
OTHER_PHASES_DEG = (120, 180, 240, 300)  # with the two bridges, these catch a scatterer of any phase


def signal_spectrum(optics: Optics, pattern: Pattern, bridge: Bridge, side: int = SIDE) -> Array:
    """Of 2 Re(Ed conj(Eb)), the change in intensity that a bridge at the origin makes."""
    frequencies = fft.fftfreq(side)
    grid = Grid(frequencies, frequencies, optics.pixel_nm)
    return np.asarray(2 * (bridge.spectrum(grid, pattern) * optics.transfer(frequencies, frequencies)).real)


def design(optics: Optics, pattern: Pattern) -> tuple[Map, Array]:
    """Orthonormal kernels on the grid of cells, and their outputs for 1 nm of each template."""
    cells = optics.binned()
    bridges = [Bridge(0, 0, "parallel", 1), Bridge(0, 0, "perpendicular", 1)]
    bridges += [Bridge(0, 0, "parallel", 1, np.exp(1j * np.radians(phase))) for phase in OTHER_PHASES_DEG]
    signals = np.array([signal_spectrum(cells, pattern, bridge) for bridge in bridges])
    transfer = cells.transfer(fft.fftfreq(SIDE), fft.fftfreq(SIDE))
    noises = [
        transfer.real**2 + speckle * abs(transfer) ** 2 + shot
        for speckle in (0.03, 0.1, 0.3, 3)
        for shot in (0.01, 0.03, 0.3)
    ]
    radius = np.hypot(*np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]) / (RADIUS + 1)
    taper = np.cos(np.pi / 2 * (2 * radius - 1).clip(0, 1)) ** 2
    family = np.array([_middle(signal / noise) * taper for signal in signals for noise in noises])
    family = family.reshape(len(family), -1)
    family /= np.linalg.norm(family, axis=1, keepdims=True) + 1e-30
    kernels = np.linalg.svd(family, full_matrices=False)[2][:FILTERS]
    templates = np.array([_middle(signal).ravel() for signal in signals]) @ kernels.T
    return kernels.reshape(FILTERS, 1, *taper.shape).astype(np.float32), templates


def export(kernels: Map) -> Graph:
    """One convolution, worked out a block of cells at a time.

    The runtime fills its vectors with output channels. Six would leave them mostly empty, so each
    kernel comes once for every place in the block.
    """
    places = [(down, right) for down in range(BLOCK) for right in range(BLOCK)]
    shifted = [
        np.pad(kernel, ((0, 0), (down, BLOCK - 1 - down), (right, BLOCK - 1 - right)))
        for kernel in kernels
        for down, right in places
    ]
    pads = [RADIUS] * 2 + [RADIUS + BLOCK - 1] * 2
    return from_text(
        f"""bank (float[1,1,H,W] wafer) => (float[1,{FILTERS},H,W] responses) {{
            blocks = Conv <pads = {pads}, strides = [{BLOCK}, {BLOCK}]> (wafer, kernels)
            cells = DepthToSpace <blocksize = {BLOCK}, mode = "CRD"> (blocks)
            size = Shape <start = 2> (wafer)
            responses = Slice(cells, origin, size, axes)
        }}""",
        {"kernels": np.array(shifted), "origin": np.zeros(2, np.int64), "axes": np.array([2, 3], np.int64)},
        [kernels[:1]],
    )


def _middle(spectrum: Array) -> Array:
    around = slice(SIDE // 2 - RADIUS, SIDE // 2 + RADIUS + 1)
    return np.asarray(fft.fftshift(fft.ifft2(spectrum).real)[around, around])
