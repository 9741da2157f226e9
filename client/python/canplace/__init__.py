"""The client of canplaced.

with canplace.Client("127.0.0.1:7477") as client:
    verdict = client.check(mesh="wall", position=(4, 0, 2))
    if not verdict:
        print(verdict.reason, verdict.object)
"""

from .client import Client, Hit, Verdict
from .connection import Error, OutcomeUnknown

__all__ = ["Client", "Error", "Hit", "OutcomeUnknown", "Verdict"]
