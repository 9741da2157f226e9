"""Run by test_client_fleet.c, whose story it follows."""

import os
import unittest

import canplace

BOTH, FIRST, SECOND = (os.environ[name] for name in ("CANPLACE_ADDRESS", "FIRST", "SECOND"))


class Fleet(unittest.TestCase):
    def open(self, address, **more):
        client = canplace.Client(
            address, **{"token": "write-secret-0123456789", "ca_file": "tls.crt", **more}
        )
        self.addCleanup(client.close)
        return client

    def test_it_chooses_as_the_command_line_did(self):
        for i in range(8):
            self.assertEqual(list(self.open(BOTH).items("object", world=f"wörld{i}")), [])

    def test_it_trusts_and_tells_only_whom_it_should(self):
        for client, error in [
            (self.open(FIRST, ca_file=None), "disconnected: .*certificate"),
            (self.open(FIRST.replace("localhost", "127.0.0.1")), "disconnected: .*mismatch"),
            (self.open(FIRST, token="wrong"), "unauthorized"),
            (self.open(FIRST.replace("tls://localhost", "0.0.0.0")), "unauthorized: .*in the clear"),
        ]:
            self.assertRaisesRegex(canplace.Error, error, client.info)

    def test_it_moves_only_to_a_daemon_that_has_its_edits(self):
        builder = self.open(BOTH)
        self.assertTrue(builder.place(id="mine", sphere=1))
        self.assertRaisesRegex(canplace.Error, "unavailable", builder.check, sphere=1, min_revision=999)
        self.assertEqual(builder.check(sphere=1).object, "mine")
        self.open(SECOND).place(id="theirs", sphere=1)
        self.assertRaisesRegex(canplace.Error, "unavailable", builder.check, sphere=1, min_revision=999)
        self.assertEqual(builder.check(sphere=1).object, "theirs")


unittest.main()
