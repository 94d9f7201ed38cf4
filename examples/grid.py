"""Finds the five nearest neighbours of each point. Nearly all its time is in numpy."""

import numpy as np


def distances(points):
    offsets = points[:, None, :] - points[None, :, :]
    return np.sqrt((offsets**2).sum(axis=2))


def neighbours(points):
    return np.argsort(distances(points), axis=1)[:, 1:6]


for _ in range(8):
    neighbours(np.random.rand(1500, 3))
