// The client of canplaced for Unity, Godot and any other .NET: drop this file into the project.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Text;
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

        public CanplaceException(string code, string message) : base(code + ": " + message) { Code = code; }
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
        readonly string host;
        readonly int port;
        readonly object gate = new object();
        Connection connection;
        bool disposed;

        /// <summary>How long the oldest request may make no progress. Set it before the first call.</summary>
        public TimeSpan Timeout { get; set; } = TimeSpan.FromSeconds(10);

        public Client(string host = "127.0.0.1", int port = 7477)
        {
            this.host = host;
            this.port = port;
        }

        /// <summary>Any method of the protocol. The arguments are copied before it returns.</summary>
        public Task<Map> CallAsync(string method, Map arguments = null)
        {
            var request = new Request(method, arguments ?? new Map());
            lock (gate)
            {
                if (disposed) throw new ObjectDisposedException(nameof(Client));
                if (connection == null || !connection.TryEnqueue(request))
                    connection = new Connection(host, port, Timeout, request, connection);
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
        static int lastId;

        public readonly long Id = (uint)Interlocked.Increment(ref lastId);
        public readonly TaskCompletionSource<Map> Reply =
            new TaskCompletionSource<Map>(TaskCreationOptions.RunContinuationsAsynchronously);
        public readonly MemoryStream Packed = new MemoryStream();
        public readonly string Method;
        public readonly bool HasMoreParts;

        public bool IsEdit => !Queries.Contains(Method) && !Method.EndsWith(".get") && !Method.EndsWith(".list");

        public Request(string method, Map arguments)
        {
            Method = method;
            HasMoreParts = true.Equals(arguments.Get("more"));
            MessagePack.Write(Packed, new object[] { 0, Id, method, new object[] { arguments } });
            if (Packed.Length > BytesMax)
                throw new CanplaceException("too_large", $"the request has {Packed.Length} bytes, over {BytesMax}");
        }

        public void Fail(string code, string message) => Reply.SetException(new CanplaceException(code, message));
    }

    /// <summary>One socket, with a thread that writes and one that reads. Once failed it stays so.</summary>
    sealed class Connection
    {
        readonly object gate = new object();
        readonly Queue<Request> unsent = new Queue<Request>(), sent = new Queue<Request>();
        readonly Stopwatch stalled = Stopwatch.StartNew();
        readonly Socket socket = new Socket(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
        readonly string address;
        readonly Timer watchdog;
        bool failed;
        bool holdsBatch; // The daemon holds parts of a batch for this connection.
        bool lostBatch;  // An earlier connection did, so the rest must not be applied alone.

        public Connection(string host, int port, TimeSpan timeout, Request first, Connection previous)
        {
            address = host + ":" + port;
            lostBatch = previous != null && (previous.holdsBatch || previous.lostBatch);
            TryEnqueue(first);
            lock (gate) watchdog = new Timer(_ => Watch(timeout), null, 50, 50);
            Start(() =>
            {
                socket.Connect(host, port);
                Start(ReadReplies);
                WriteRequests();
            });
        }

        public bool TryEnqueue(Request request)
        {
            lock (gate)
            {
                if (failed) return false;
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
                if (sent.Concat(unsent).Any(request => request.Method == "batch")) holdsBatch = false;
                foreach (Request request in sent)
                    request.Fail(request.IsEdit ? "outcome_unknown" : code, address + ": " + cause);
                foreach (Request request in unsent) request.Fail(code, address + ": " + cause);
                Monitor.Pulse(gate);
            }
            watchdog.Dispose();
            socket.Close();
        }

        void Watch(TimeSpan timeout)
        {
            lock (gate)
                if (unsent.Count + sent.Count > 0 && stalled.Elapsed > timeout)
                    Fail("timed_out", $"no answer in {timeout.TotalSeconds} s");
        }

        void Start(Action work) =>
            new Thread(() =>
            {
                try { work(); }
                catch (Exception cause) { Fail("disconnected", cause.Message); }
            }) { IsBackground = true, Name = "canplace" }.Start();

        void WriteRequests()
        {
            var stream = new BufferedStream(new NetworkStream(socket), 1 << 16);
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
                foreach (Request request in requests) request.Packed.WriteTo(stream);
                stream.Flush();
            }
        }

        void ReadReplies()
        {
            var stream = new BufferedStream(new NetworkStream(socket), 1 << 16);
            while (true)
            {
                var reply = MessagePack.Read(stream) as object[];
                lock (gate)
                {
                    if (failed) return;
                    if (reply?.Length != 4 || !1L.Equals(reply[0]) || sent.Count == 0 || !sent.Peek().Id.Equals(reply[1]))
                        throw new InvalidDataException("the peer does not speak canplace's protocol");
                    Request request = sent.Peek();
                    var error = (object[])reply[2];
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
