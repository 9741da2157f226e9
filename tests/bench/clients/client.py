"""client.py ADDRESS: microseconds for a check, a pipelined check, and contains of 1,000 and 10,000 points."""

import sys
import timeit

import canplace


def best(action, times):
    return min(timeit.repeat(action, number=times, repeat=3)) / times * 1e6


with canplace.Client(sys.argv[1]) as client:
    house = {"mesh": "house", "position": (0, 20, 0)}
    points = [(i % 20 - 10.0, i % 7 - 5.0, i % 19 - 9.0) for i in range(10000)]
    figures = [
        best(lambda: client.check(**house), 2000),
        best(lambda: list(client.pipeline([("check", house)] * 1000)), 20) / 1000,
        best(lambda: client.contains(points[:1000]), 100),
        best(lambda: client.contains(points), 10),
    ]
    print(*(f"{figure:.1f}" for figure in figures))
