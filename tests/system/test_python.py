"""Run by test_demo.c, against the demo world."""

import array
import os
import socket
import threading
import unittest

import canplace
import msgpack
import pynvim.msgpack_rpc

ADDRESS = os.environ["CANPLACE_ADDRESS"]


class WithDaemon(unittest.TestCase):
    def setUp(self):
        self.client = canplace.Client(ADDRESS)
        self.addCleanup(self.client.close)

    def test_a_refusal_is_false_and_an_error_is_raised(self):
        self.assertTrue(self.client.check(mesh="house", position=(0, 9, 0)))
        verdict = self.client.check(mesh="house", position=array.array("f", [0, -5, 0]))
        self.assertFalse(verdict)
        self.assertEqual((verdict.reason, verdict.object), ("overlap", "island"))
        with self.assertRaisesRegex(canplace.Error, "not_found: .*castle"):
            self.client.check(mesh="castle")

    def test_edits_and_queries(self):
        client, world = self.client, {"world": "python"}
        client.world_create("python", from_="default")
        self.assertTrue(client.place(id=7, sphere=1, position=(0, 9, 0), **world))
        self.assertEqual(client.contains([(0, 9, 0), (0, 12, 0)], **world), ["7", None])
        self.assertAlmostEqual(client.raycast((0, 12, 0), (0, 9, 0), **world).distance, 2)
        self.assertIsNone(client.raycast((0, 12, 0), (0, 9, 0), ignore={7}, **world))
        self.assertEqual(client.locate([(-5, 2)], **world), [["grove"]])
        self.assertEqual(client.in_polygon([[(0, 0), (4, 0), (0, 4)]], [(1, 1), (2, 2), (3, 3)]), [1, 2, 0])
        self.assertEqual(len(list(client.items("object", limit=2, **world))), 6)
        client.world_delete("python")

    def test_a_long_pipeline_keeps_its_order(self):
        requests = [("check", {"sphere": i % 3, "position": (0, i % 2 * 9, 0)}) for i in range(6000)]
        for i, result in enumerate(self.client.pipeline(requests)):
            self.assertEqual(result["ok"] if i % 3 else result.code, i % 2 if i % 3 else "bad_request")

    def test_a_stock_client(self):
        host, port = ADDRESS.split(":")
        session = pynvim.msgpack_rpc.tcp_session(host, int(port))
        self.addCleanup(session.close)
        session.error_wrapper = lambda error: LookupError(*error)
        self.assertEqual(session.request("check", {"sphere": 1})["object"], "island")
        with self.assertRaisesRegex(LookupError, "not_found"):
            session.request("check", {"mesh": "castle"})


class WithUnreliablePeer(unittest.TestCase):
    def setUp(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.client = canplace.Client(f"127.0.0.1:{self.listener.getsockname()[1]}", timeout=0.2)
        self.addCleanup(self.listener.close)
        self.addCleanup(self.client.close)

    def call_and_hang_up(self, method, **arguments):
        def serve():
            with self.listener.accept()[0] as peer:
                peer.sendall(msgpack.packb([1, msgpack.unpackb(peer.recv(999))[1], None, {}]))

        thread = threading.Thread(target=serve)
        thread.start()
        self.assertEqual(self.client.call(method, **arguments), {})
        thread.join()

    def test_silence_leaves_an_edit_unknown(self):
        results = self.client.pipeline([("check", {}), ("place", {})])
        self.assertEqual([error.code for error in results], ["timed_out", "outcome_unknown"])

    def test_it_reconnects_but_not_within_a_batch(self):
        self.call_and_hang_up("info")
        self.call_and_hang_up("batch", more=True)
        with self.assertRaisesRegex(canplace.Error, "disconnected: .*earlier parts"):
            self.client.batch([], source="level")
        self.call_and_hang_up("batch")


unittest.main()
