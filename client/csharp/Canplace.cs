// The client of canplaced for Unity, Godot and any other .NET: drop this file into the project.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;

namespace Canplace
{
    /// <summary>Named arguments, or a result. Values are null, bool, numbers, string, byte[], Map and any
    /// IEnumerable of those. In a result, integers are long, other numbers double, and lists object[].</summary>
    public sealed class Map : Dictionary<string, object>
    {
        public Map() { }
        public Map(Map other) : base(other ?? new Map()) { }

        /// <summary>Null where the key is missing.</summary>
        public object Get(string key) => ContainsKey(key) ? this[key] : null;
    }

    /// <summary>A failed request. A refused placement is no failure, but a Verdict.</summary>
    public sealed class CanplaceException : Exception
    {
        /// <summary>The daemon's code, or "disconnected", "timed_out" or "outcome_unknown".</summary>
        public string Code { get; }

        /// <summary>An edit was sent and no answer came. The same PlaceAsync is safe to repeat.</summary>
        public bool OutcomeUnknown => Code == "outcome_unknown";

        internal readonly string Cause;

        public CanplaceException(string code, string message) : base(code + ": " + message) { Code = code; Cause = message; }
    }

    public sealed class Verdict
    {
        /// <summary>The whole result.</summary>
        public Map Fields { get; }
        public bool Ok => true.Equals(Fields.Get("ok"));
        public string Reason => (string)Fields.Get("reason");
        public string Object => (string)Fields.Get("object");
        public string Zone => (string)Fields.Get("zone");
        public int? Piece => (int?)(long?)Fields.Get("piece");
        public double[] Point => ((object[])Fields.Get("point"))?.Select(Convert.ToDouble).ToArray();

        public Verdict(Map fields) { Fields = fields; }
    }

    /// <summary>Any thread may call. Calls never block, and go out in order without waiting for each other's
    /// replies. It connects at the first call and again after a loss, and never sends a request twice.</summary>
    public sealed class Client : IDisposable
    {
        internal readonly Fleet Fleet;
        readonly object gate = new object();
        Connection connection;
        bool disposed;

        /// <summary>How long the oldest request may make no progress. Set it before the first call.</summary>
        public TimeSpan Timeout { get; set; } = TimeSpan.FromSeconds(10);

        /// <summary>Presented on each connection.</summary>
        public string Token { internal get; set; }

        /// <summary>A file of the PEM certificates that TLS trusts, in place of the system's.</summary>
        public string CaFile { get; set; }

        /// <summary>Send the token without TLS even off loopback.</summary>
        public bool AllowClearToken { get; set; }

        /// <summary>`address` is a host, HOST:PORT or tls://HOST:PORT; or several between commas, for daemons
        /// that share a store.</summary>
        public Client(string address = "127.0.0.1", int port = 7477) { Fleet = new Fleet(address, port); }

        /// <summary>Any method of the protocol. The arguments are copied before it returns.</summary>
        public Task<Map> CallAsync(string method, Map arguments = null)
        {
            var request = new Request(method, arguments ?? new Map());
            lock (gate)
            {
                if (disposed) throw new ObjectDisposedException(nameof(Client));
                Fleet.World = Fleet.World ?? request.World;
                if (method == "auth") Token = arguments?.Get("token") as string;
                if (connection == null || !connection.TryEnqueue(request))
                    connection = new Connection(this, request, connection);
            }
            return request.Reply.Task;
        }

        public async Task<Verdict> CheckAsync(Map arguments) =>
            new Verdict(await CallAsync("check", arguments).ConfigureAwait(false));

        public async Task<Verdict> PlaceAsync(string id, Map arguments) =>
            new Verdict(await CallAsync("place", new Map(arguments) { ["id"] = id }).ConfigureAwait(false));

        /// <summary>`vertices` holds x, y, z for each vertex, and `triangles` three indices for each.</summary>
        public Task<Map> PutMeshAsync(string name, float[] vertices, int[] triangles, Map more = null) =>
            CallAsync("mesh.put",
                new Map(more) { ["name"] = name, ["vertices"] = Bytes(vertices), ["triangles"] = Bytes(triangles) });

        /// <summary>For each x, y, z in `points`: an object that holds the point, or null.</summary>
        public async Task<string[]> ContainsAsync(float[] points, Map more = null)
        {
            Map result = await CallAsync("contains", new Map(more) { ["points"] = Bytes(points) }).ConfigureAwait(false);
            return ((object[])result["results"]).Cast<string>().ToArray();
        }

        /// <summary>Fails the calls that are pending.</summary>
        public void Dispose()
        {
            lock (gate)
            {
                disposed = true;
                connection?.Fail("disconnected", "the client was disposed");
            }
        }

        static byte[] Bytes(Array numbers)
        {
            var bytes = new byte[Buffer.ByteLength(numbers)];
            Buffer.BlockCopy(numbers, 0, bytes, 0, bytes.Length);
            return bytes;
        }
    }

    sealed class Request
    {
        const int BytesMax = 128 << 20;
        static readonly string[] Queries = { "info", "auth", "check", "contains", "overlap", "raycast", "in_polygon", "locate" };
        static readonly string[] Worldless = { "info", "auth", "world.list", "backup", "restore" };
        static int lastId;

        public readonly long Id = (uint)Interlocked.Increment(ref lastId);
        public readonly TaskCompletionSource<Map> Reply =
            new TaskCompletionSource<Map>(TaskCreationOptions.RunContinuationsAsynchronously);
        public readonly MemoryStream Packed = new MemoryStream();
        public readonly string Method, World;
        public readonly bool HasMoreParts;

        public bool IsEdit => !Queries.Contains(Method) && !Method.EndsWith(".get") && !Method.EndsWith(".list");

        public Request(string method, Map arguments)
        {
            Method = method;
            object world = arguments.Get("world") ?? "default";
            if (!Worldless.Contains(method)) World = world is byte[] ? Encoding.UTF8.GetString((byte[])world) : world.ToString();
            HasMoreParts = true.Equals(arguments.Get("more"));
            MessagePack.Write(Packed, new object[] { 0, Id, method, new object[] { arguments } });
            if (Packed.Length > BytesMax)
                throw new CanplaceException("too_large", $"the request has {Packed.Length} bytes, over {BytesMax}");
        }

        public void Fail(string code, string message) => Reply.TrySetException(new CanplaceException(code, message));
    }

    sealed class Address
    {
        public readonly string Text, Host;
        public readonly int Port;
        public readonly bool Tls;
        public double AvoidedUntil;

        public Address(string text, int port)
        {
            const string Form = @"^((?i:tls)://)?(?:\[([^/ ]+)\]|([^:/ ]+)):([0-9]{1,5})$";
            Text = Regex.IsMatch(text, Form) ? text : (Regex.IsMatch(text, "^[^[]*:.*:") ? $"[{text}]" : text) + ":" + port;
            GroupCollection parts = Regex.Match(Text, Form).Groups;
            if (!int.TryParse(parts[4].Value, out Port) || Port < 1 || Port > 65535)
                throw new ArgumentException($"the address '{text}' is not HOST:PORT or tls://HOST:PORT");
            Tls = parts[1].Success;
            Host = parts[2].Value + parts[3].Value;
        }

        public ulong Score(string world)
        {
            ulong hash = 0xcbf29ce484222325;
            foreach (byte next in Encoding.UTF8.GetBytes(Text + "\0" + world)) hash = unchecked((hash ^ next) * 0x100000001b3);
            hash = unchecked((hash ^ hash >> 30) * 0xbf58476d1ce4e5b9);
            hash = unchecked((hash ^ hash >> 27) * 0x94d049bb133111eb);
            return hash ^ hash >> 31;
        }
    }

    /// <summary>The daemons' order, and the edits that a new one must have. All clients share these rules.</summary>
    sealed class Fleet
    {
        const double MemorySeconds = 60; // How long a daemon that failed is avoided, and an edit is waited for.
        readonly Stopwatch clock = Stopwatch.StartNew();
        readonly Address[] addresses;
        readonly Dictionary<string, Tuple<long, double>> edits = new Dictionary<string, Tuple<long, double>>();
        double sweptAt;

        public string World; // That of the first request in a world.

        public Fleet(string list, int port) { addresses = list.Split(',').Select(text => new Address(text.Trim(), port)).ToArray(); }

        double Now => clock.Elapsed.TotalSeconds;

        public void Avoid(Address address) => address.AvoidedUntil = Now + MemorySeconds;

        public Address[] Ranked() => addresses.Length == 1 ? addresses : addresses
            .OrderBy(one => one.AvoidedUntil > Now ? one.AvoidedUntil : 0).ThenByDescending(one => one.Score(World ?? "default")).ToArray();

        public void Note(string world, long? revision)
        {
            lock (edits)
            {
                if (revision.HasValue) edits[world] = Tuple.Create(revision.Value, Now);
                else edits.Remove(world);
                if (Now > sweptAt + MemorySeconds) RecentEdits();
            }
        }

        public Dictionary<string, long> RecentEdits()
        {
            lock (edits)
            {
                sweptAt = Now;
                foreach (var old in edits.Where(edit => edit.Value.Item2 < sweptAt - MemorySeconds).ToArray()) edits.Remove(old.Key);
                return edits.ToDictionary(edit => edit.Key, edit => edit.Value.Item1);
            }
        }
    }

    /// <summary>One socket, with a thread that writes and one that reads. Once failed it stays so.</summary>
    sealed class Connection
    {
        const string NotPrivate = "the token would cross the network in the clear; use a tls:// address, or AllowClearToken";
        readonly object gate = new object();
        readonly Queue<Request> unsent = new Queue<Request>(), sent = new Queue<Request>();
        readonly Stopwatch stalled = Stopwatch.StartNew();
        readonly Client client;
        readonly Timer watchdog;
        Address address;
        Socket socket;
        Stream input, output;
        TimeSpan patience;
        bool ready, failed;
        bool exposed; // A token must not cross it.
        bool holdsBatch; // The daemon holds parts of a batch for this connection.
        bool lostBatch;  // An earlier connection did, so the rest must not be applied alone.

        public Connection(Client client, Request first, Connection previous)
        {
            this.client = client;
            patience = client.Timeout;
            lostBatch = previous != null && (previous.holdsBatch || previous.lostBatch);
            TryEnqueue(first);
            lock (gate) watchdog = new Timer(_ => Watch(), null, 50, 50);
            Start(() =>
            {
                if (!Connect()) return;
                Start(ReadReplies);
                WriteRequests();
            });
        }

        bool Connect()
        {
            string code = null;
            var causes = new List<string>();
            Address[] ranked = client.Fleet.Ranked();
            foreach (Address next in ranked)
            {
                try
                {
                    address = next;
                    Allow(next != ranked.Last() && client.Timeout.TotalSeconds > 2 ? TimeSpan.FromSeconds(2) : client.Timeout);
                    Open();
                    Greet();
                    return true;
                }
                catch (Exception cause)
                {
                    var refusal = cause as CanplaceException;
                    bool late = stalled.Elapsed >= patience;
                    if (code != "unauthorized") code = refusal?.Code ?? (late ? "timed_out" : "disconnected");
                    causes.Add(next.Text + ": " + (refusal?.Cause ?? (late ? "timed out" : cause.GetBaseException().Message)));
                    socket?.Close();
                    client.Fleet.Avoid(next);
                }
            }
            Fail(code, "cannot connect to " + string.Join("; nor to ", causes));
            return false;
        }

        void Allow(TimeSpan time)
        {
            lock (gate)
            {
                patience = time;
                stalled.Restart();
            }
        }

        bool MayCarryToken(IPAddress peer) =>
            address.Tls || client.AllowClearToken || IPAddress.IsLoopback(peer.IsIPv4MappedToIPv6 ? peer.MapToIPv4() : peer);

        void Open()
        {
            IPAddress number;
            IPAddress[] peers = IPAddress.TryParse(address.Host, out number) ? new[] { number } : Dns.GetHostAddresses(address.Host);
            Exception failure = new CanplaceException("unauthorized", NotPrivate);
            foreach (IPAddress peer in peers)
            {
                try
                {
                    lock (gate)
                    {
                        if (failed) break;
                        if (!string.IsNullOrEmpty(client.Token) && !MayCarryToken(peer)) continue;
                        exposed = !MayCarryToken(peer);
                        socket?.Close();
                        socket = new Socket(peer.AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
                    }
                    socket.Connect(peer, address.Port);
                }
                catch (SocketException cause) { failure = cause; continue; }
                Stream stream = new NetworkStream(socket);
                if (address.Tls) stream = Secure(stream);
                input = new BufferedStream(stream, 1 << 16);
                output = new BufferedStream(stream, 1 << 16);
                return;
            }
            throw failure;
        }

        Stream Secure(Stream plain)
        {
            X509Certificate2[] roots = client.CaFile == null ? null : Regex
                .Matches(File.ReadAllText(client.CaFile), "-----BEGIN CERTIFICATE-----([^-]+)").Cast<Match>()
                .Select(pem => new X509Certificate2(Convert.FromBase64String(pem.Groups[1].Value))).ToArray();
            SslPolicyErrors faults = SslPolicyErrors.None;
            var stream = new SslStream(plain, false, (sender, certificate, chain, found) =>
            {
                faults = found;
                if (roots != null) faults &= ~SslPolicyErrors.RemoteCertificateChainErrors;
                if (roots != null && !LeadsTo(roots, certificate, chain)) faults |= SslPolicyErrors.RemoteCertificateChainErrors;
                if (certificate != null && !Names(new X509Certificate2(certificate), address.Host))
                    faults |= SslPolicyErrors.RemoteCertificateNameMismatch;
                return faults == SslPolicyErrors.None;
            });
            try { stream.AuthenticateAsClient(address.Host); }
            catch (Exception) when (faults != SslPolicyErrors.None) { throw new IOException("TLS: " + faults); }
            return stream;
        }

        /// <summary>Mono reports a wrong name as a fault of the chain, which a CaFile overrides.</summary>
        static bool Names(X509Certificate2 certificate, string host)
        {
            const byte DnsName = 0x82, IpAddress = 0x87;
            byte[] der = certificate.Extensions["2.5.29.17"]?.RawData ?? new byte[0]; // subjectAltName
            IPAddress number;
            bool numeric = IPAddress.TryParse(host, out number);
            for (int at = 0; at < der.Length;)
            {
                bool outermost = at == 0;
                int tag = der[at++], size = der[at++], sizeBytes = size >= 0x80 ? size & 3 : 0;
                if (sizeBytes > 0) size = 0;
                while (sizeBytes-- > 0) size = size << 8 | der[at++];
                if (outermost) continue;
                byte[] value = der.Skip(at).Take(size).ToArray();
                at += size;
                string name = "^" + Regex.Escape(Encoding.ASCII.GetString(value)) + @"\z";
                if (numeric ? tag == IpAddress && value.SequenceEqual(number.GetAddressBytes())
                            : tag == DnsName && Regex.IsMatch(host, name.Replace(@"^\*\.", @"^[^.]+\."), RegexOptions.IgnoreCase))
                    return true;
            }
            return false;
        }

        static bool LeadsTo(X509Certificate2[] roots, X509Certificate certificate, X509Chain presented)
        {
            using (var chain = new X509Chain())
            {
                chain.ChainPolicy.RevocationMode = X509RevocationMode.NoCheck;
                chain.ChainPolicy.VerificationFlags = X509VerificationFlags.AllowUnknownCertificateAuthority;
                chain.ChainPolicy.ExtraStore.AddRange(roots);
                if (presented != null) chain.ChainPolicy.ExtraStore.AddRange(presented.ChainPolicy.ExtraStore);
                if (certificate == null || !chain.Build(new X509Certificate2(certificate))) return false;
                byte[] top = chain.ChainElements[chain.ChainElements.Count - 1].Certificate.RawData;
                return roots.Any(root => root.RawData.SequenceEqual(top));
            }
        }

        /// <summary>Presents the token, and waits until the daemon has this client's latest edits.</summary>
        void Greet()
        {
            string token;
            lock (gate) token = exposed ? null : client.Token;
            if (!string.IsNullOrEmpty(token)) Ask("auth", new Map { ["token"] = token });
            Allow(client.Timeout);
            Dictionary<string, long> edits = client.Fleet.RecentEdits();
            bool afresh = edits.Count > 0 && "memory".Equals(Ask("info", new Map())?.Get("store"));
            foreach (var edit in edits)
            {
                if (afresh) client.Fleet.Note(edit.Key, null); // It will never have them.
                else Ask("object.list", new Map { ["world"] = edit.Key, ["limit"] = 1, ["min_revision"] = edit.Value });
                Allow(client.Timeout);
            }
            lock (gate) ready = true;
        }

        Map Ask(string method, Map arguments)
        {
            new Request(method, arguments).Packed.WriteTo(output);
            output.Flush();
            var reply = MessagePack.Read(input) as object[];
            if (reply?.Length != 4) throw new InvalidDataException("the peer does not speak canplace's protocol");
            var error = (object[])reply[2];
            if (error != null && (method == "auth" || "unavailable".Equals(error[0])))
                throw new CanplaceException((string)error[0], (string)error[1]);
            return (Map)reply[3];
        }

        public bool TryEnqueue(Request request)
        {
            lock (gate)
            {
                bool mayMove = ready && request.World != null && !holdsBatch && unsent.Count + sent.Count == 0;
                if (mayMove && client.Fleet.Ranked()[0] != address) Fail("disconnected", "another daemon comes first");
                if (failed) return false;
                if (exposed && request.Method == "auth")
                {
                    request.Fail("unauthorized", NotPrivate);
                    return true;
                }
                if (lostBatch && request.Method == "batch")
                {
                    lostBatch = false;
                    request.Fail("disconnected", "the earlier parts of the batch were lost with their connection");
                    return true;
                }
                if (unsent.Count + sent.Count == 0) stalled.Restart();
                unsent.Enqueue(request);
                Monitor.Pulse(gate);
                return true;
            }
        }

        public void Fail(string code, string cause)
        {
            lock (gate)
            {
                if (failed) return;
                failed = true;
                if (sent.Count > 0) client.Fleet.Avoid(address);
                if (ready) cause = address.Text + ": " + cause;
                if (sent.Concat(unsent).Any(request => request.Method == "batch")) holdsBatch = false;
                foreach (Request request in sent)
                    request.Fail(request.IsEdit ? "outcome_unknown" : code, cause);
                foreach (Request request in unsent) request.Fail(code, cause);
                Monitor.Pulse(gate);
            }
            watchdog.Dispose();
            socket?.Close();
        }

        void Watch()
        {
            lock (gate)
            {
                if (unsent.Count + sent.Count == 0 || stalled.Elapsed < patience) return;
                if (ready) Fail("timed_out", $"no answer in {patience.TotalSeconds} s");
                else socket?.Close(); // Connect goes on to the next address.
            }
        }

        void Start(Action work) =>
            new Thread(() =>
            {
                try { work(); }
                catch (Exception cause) { Fail("disconnected", cause.Message); }
            }) { IsBackground = true, Name = "canplace" }.Start();

        void WriteRequests()
        {
            while (true)
            {
                Request[] requests;
                lock (gate)
                {
                    while (!failed && unsent.Count == 0) Monitor.Wait(gate);
                    if (failed) return;
                    requests = unsent.ToArray();
                    while (unsent.Count > 0) sent.Enqueue(unsent.Dequeue());
                }
                foreach (Request request in requests) request.Packed.WriteTo(output);
                output.Flush();
            }
        }

        void ReadReplies()
        {
            while (true)
            {
                var reply = MessagePack.Read(input) as object[];
                lock (gate)
                {
                    if (failed) return;
                    if (reply?.Length != 4 || !1L.Equals(reply[0]) || sent.Count == 0 || !sent.Peek().Id.Equals(reply[1]))
                        throw new InvalidDataException("the peer does not speak canplace's protocol");
                    Request request = sent.Peek();
                    var error = (object[])reply[2];
                    if (error != null && "unavailable".Equals(error[0])) client.Fleet.Avoid(address);
                    if (error == null && request.IsEdit && request.World != null)
                        client.Fleet.Note(request.World, request.Method == "world.delete" ? null : (long?)((Map)reply[3])?.Get("revision"));
                    if (error != null) request.Fail((string)error[0], (string)error[1]);
                    else request.Reply.SetResult((Map)reply[3] ?? throw new InvalidDataException("a reply is empty"));
                    if (request.Method == "batch") holdsBatch = request.HasMoreParts && error == null;
                    sent.Dequeue();
                    stalled.Restart();
                }
            }
        }
    }

    static class MessagePack
    {
        public static void Write(Stream to, object value)
        {
            if (value == null) to.WriteByte(0xc0);
            else if (value is bool) to.WriteByte((bool)value ? (byte)0xc3 : (byte)0xc2);
            else if (value is float || value is double || value is decimal)
                Head(to, 0xcb, BitConverter.DoubleToInt64Bits(Convert.ToDouble(value)), 8);
            else if (value is ulong) Head(to, 0xcf, unchecked((long)(ulong)value), 8);
            else if (value is string) WriteBytes(to, 0xdb, Encoding.UTF8.GetBytes((string)value));
            else if (value is byte[]) WriteBytes(to, 0xc6, (byte[])value);
            else if (value is IDictionary) WriteMap(to, (IDictionary)value);
            else if (value is IEnumerable) WriteList(to, value as ICollection ?? ((IEnumerable)value).Cast<object>().ToList());
            else if (value is IConvertible) Head(to, 0xd3, Convert.ToInt64(value), 8);
            else throw new ArgumentException($"cannot send a {value.GetType()}: pass its numbers as an array");
        }

        static void WriteMap(Stream to, IDictionary map)
        {
            Head(to, 0xdf, map.Count, 4);
            foreach (DictionaryEntry entry in map)
            {
                Write(to, entry.Key);
                Write(to, entry.Value);
            }
        }

        static void WriteList(Stream to, ICollection list)
        {
            Head(to, 0xdd, list.Count, 4);
            foreach (object item in list) Write(to, item);
        }

        public static object Read(Stream from, int depth = 0)
        {
            if (depth > 32) throw new InvalidDataException("a reply is nested too deeply");
            int tag = (int)Number(from, 1);
            if (tag < 0x80 || tag >= 0xe0) return (long)unchecked((sbyte)tag);
            if (tag < 0x90) return ReadMap(from, tag & 15, depth);
            if (tag < 0xa0) return ReadList(from, tag & 15, depth);
            if (tag < 0xc0) return Encoding.UTF8.GetString(ReadBytes(from, tag & 31));
            switch (tag)
            {
                case 0xc0: return null;
                case 0xc2: case 0xc3: return tag == 0xc3;
                case 0xc4: case 0xc5: case 0xc6: return ReadBytes(from, Number(from, 1 << (tag - 0xc4)));
                case 0xca: return (double)BitConverter.ToSingle(BitConverter.GetBytes(unchecked((int)Number(from, 4))), 0);
                case 0xcb: return BitConverter.Int64BitsToDouble(Number(from, 8));
                case 0xcc: case 0xcd: case 0xce: case 0xcf: return Number(from, 1 << (tag - 0xcc));
                case 0xd0: case 0xd1: case 0xd2: case 0xd3:
                    int size = 1 << (tag - 0xd0), spare = 64 - 8 * size;
                    return Number(from, size) << spare >> spare;
                case 0xd9: case 0xda: case 0xdb: return Encoding.UTF8.GetString(ReadBytes(from, Number(from, 1 << (tag - 0xd9))));
                case 0xdc: case 0xdd: return ReadList(from, Number(from, 2 << (tag - 0xdc)), depth);
                case 0xde: case 0xdf: return ReadMap(from, Number(from, 2 << (tag - 0xde)), depth);
                default: throw new InvalidDataException($"a reply has the unknown type {tag}");
            }
        }

        static void Head(Stream to, byte tag, long number, int size)
        {
            to.WriteByte(tag);
            while (size-- > 0) to.WriteByte(unchecked((byte)(number >> (8 * size))));
        }

        static void WriteBytes(Stream to, byte tag, byte[] bytes)
        {
            Head(to, tag, bytes.Length, 4);
            to.Write(bytes, 0, bytes.Length);
        }

        static Exception Closed() => new EndOfStreamException("the daemon closed the connection");

        static long Number(Stream from, int size)
        {
            long number = 0;
            while (size-- > 0)
            {
                int next = from.ReadByte();
                if (next < 0) throw Closed();
                number = number << 8 | (uint)next;
            }
            return number;
        }

        static byte[] ReadBytes(Stream from, long size)
        {
            var bytes = new byte[size];
            for (int done = 0, got; done < size; done += got)
                if ((got = from.Read(bytes, done, bytes.Length - done)) == 0) throw Closed();
            return bytes;
        }

        static object[] ReadList(Stream from, long count, int depth)
        {
            var list = new List<object>();
            while (count-- > 0) list.Add(Read(from, depth + 1));
            return list.ToArray();
        }

        static Map ReadMap(Stream from, long count, int depth)
        {
            var map = new Map();
            while (count-- > 0) map[(string)Read(from, depth + 1)] = Read(from, depth + 1);
            return map;
        }
    }
}
