// client.exe ADDRESS: microseconds for a check, a pipelined check, and contains of 1,000 and 10,000 points.
using System;
using System.Diagnostics;
using System.Linq;
using System.Threading.Tasks;
using Canplace;

static class Benchmark
{
    static double Best(Func<Task> action, int times) => Enumerable.Range(0, 3).Min(_ =>
    {
        var watch = Stopwatch.StartNew();
        for (int i = 0; i < times; i++) action().Wait();
        return watch.Elapsed.TotalMilliseconds * 1000 / times;
    });

    static float[] Points(int count) =>
        Enumerable.Range(0, count).SelectMany(i => new float[] { i % 20 - 10, i % 7 - 5, i % 19 - 9 }).ToArray();

    static void Main(string[] arguments)
    {
        using (var client = new Client(arguments[0]))
        {
            var house = new Map { ["mesh"] = "house", ["position"] = new[] { 0, 20, 0 } };
            float[] few = Points(1000), many = Points(10000);
            Console.WriteLine("{0:F1} {1:F1} {2:F1} {3:F1}",
                Best(() => client.CheckAsync(house), 2000),
                Best(() => Task.WhenAll(Enumerable.Range(0, 1000).Select(_ => client.CheckAsync(house))), 20) / 1000,
                Best(() => client.ContainsAsync(few), 100),
                Best(() => client.ContainsAsync(many), 10));
        }
    }
}
