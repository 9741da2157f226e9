// Run by test_demo.c, against the demo world.
using System;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;
using Canplace;
using UnityEngine;

static class Program
{
    static void Expect(object actual, object wanted)
    {
        if (!Equals(actual, wanted)) throw new Exception($"expected {wanted}, got {actual}");
    }

    static async Task<string> Failure(Task call)
    {
        try { await call; }
        catch (CanplaceException failure) { return failure.Code; }
        return "no failure";
    }

    static Vector3 V(float x, float y, float z) => new Vector3 { x = x, y = y, z = z };
    static Pose At(float y) => new Pose { position = V(0, y, 0), rotation = new Quaternion { w = 1 } };
    static Map Ball(double y) => new Map { ["sphere"] = 1, ["position"] = new[] { 0, y, 0 } };

    static async Task UnityExample(Client client)
    {
        var tent = new Mesh
        {
            name = "tent",
            vertices = new[] { V(0, 0, 0), V(1, 0, 0), V(0, 1, 0), V(0, 0, 1) },
            triangles = new[] { 0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3 },
        };
        var placement = new UnityPlacement(client);
        var all = new LayerMask { value = ~0 };
        Expect(await placement.CanPlaceMesh(tent, At(-0.3f), all), false);
        Expect(await placement.CanPlaceMesh(tent, At(-0.3f), all, new Plane { normal = V(0, 1, 0) }), true);
        await placement.AddCollider("camp", tent, At(20), 31);
        Expect(await placement.CanPlaceMesh(tent, At(20.1f), all), false);
        Expect(await placement.CanPlaceMesh(tent, At(20.1f), new LayerMask { value = ~(1 << 31) }), true);
    }

    static async Task Calls(Client client)
    {
        Verdict[] verdicts = await Task.WhenAll(Enumerable.Range(0, 3000).Select(i => client.CheckAsync(Ball(i % 2 * 9))));
        for (int i = 0; i < verdicts.Length; i++) Expect(verdicts[i].Object, i % 2 == 0 ? "island" : null);
        Expect(Math.Abs(verdicts[0].Point[1]) <= 1, true);
        Expect((await client.PlaceAsync("Größe", Ball(-300))).Ok, true);
        Expect(string.Join("|", await client.ContainsAsync(new float[] { 0, -300, 0, 0, 99, 0 })), "Größe|");
        Map put = await client.CallAsync("object.get", new Map { ["id"] = "Größe" });
        Expect(Convert.ToDouble(((object[])put["position"])[1]), -300.0);
        Expect(await Failure(client.CheckAsync(new Map { ["mesh"] = "castle" })), "not_found");
    }

    static async Task UnreliablePeer()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        int port = ((IPEndPoint)listener.LocalEndpoint).Port;
        using (var client = new Client("127.0.0.1", port) { Timeout = TimeSpan.FromSeconds(0.5) })
        {
            Task place = client.PlaceAsync("ball", Ball(0));
            using (Socket peer = listener.AcceptSocket()) peer.Receive(new byte[1]);
            Expect(await Failure(place), "outcome_unknown");
            Expect(await Failure(client.CheckAsync(Ball(0))), "timed_out");
            Expect(listener.Pending(), true);
        }
        listener.Stop();
    }

    // The story of test_client_fleet.c.
    static async Task Fleet()
    {
        Func<string, string> setting = Environment.GetEnvironmentVariable;
        Func<string, Client> open = address => new Client(address) { Token = "write-secret-0123456789", CaFile = "tls.crt" };
        string first = setting("FIRST"), both = setting("CANPLACE_ADDRESS");
        for (int i = 0; i < 8; i++)
            using (Client client = open(both)) await client.CallAsync("object.list", new Map { ["world"] = "wörld" + i });
        var untrusting = new Client(first) { Token = "write-secret-0123456789" };
        var stranger = new Client(first) { Token = "wrong", CaFile = "tls.crt" };
        var misled = new Client(first) { Token = "write-secret-0123456789", CaFile = "other.crt" };
        foreach (Client client in new[] { untrusting, misled, open(first.Replace("localhost", "127.0.0.1")) })
            Expect(await Failure(client.CallAsync("info")), "disconnected");
        Expect(await Failure(stranger.CallAsync("info")), "unauthorized");
        Expect(await Failure(open(first.Replace("tls://localhost", "0.0.0.0")).CallAsync("info")), "unauthorized");

        Client builder = open(both), other = open(setting("SECOND"));
        var ahead = new Map { ["min_revision"] = 999 };
        Expect((await builder.PlaceAsync("mine", Ball(0))).Ok, true);
        Expect(await Failure(builder.CallAsync("object.list", ahead)), "unavailable");
        Expect((await builder.CheckAsync(Ball(0))).Object, "mine");
        await other.PlaceAsync("theirs", Ball(0));
        Expect(await Failure(builder.CallAsync("object.list", ahead)), "unavailable");
        Expect((await builder.CheckAsync(Ball(0))).Object, "theirs");
    }

    // Mono's own shutdown now and then waits most of a minute for an idle pool thread.
    [System.Runtime.InteropServices.DllImport("libc")]
    static extern void _exit(int status);

    static void Main(string[] args)
    {
        if (args[0] == "fleet") Fleet().Wait();
        else
        {
            string[] address = args[0].Split(':');
            using (var client = new Client(address[0], int.Parse(address[1])))
                Task.WaitAll(UnityExample(client), Calls(client));
            UnreliablePeer().Wait();
        }
        Console.WriteLine("passed");
        _exit(0);
    }
}
