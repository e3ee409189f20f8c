"""The report tells what the compiler decided, and where."""

SOURCE = """\
kernel.func @k(%x: memref<?xi32> {kernel.align = 16}, %out: memref<512xi32> {kernel.align = 16}) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %i = kernel.iota : tensor<512xi32>
  %from = kernel.global_ptr %x[%i] : memref<?xi32>[tensor<512xi32>]
  %v = kernel.load %from {guarded} : tensor<512x!kernel.ptr<i32, global>>
  %last = arith.constant dense<511> : tensor<512xi32>
  %j = arith.andi %v, %last : tensor<512xi32>
  %seen = kernel.local_alloc : !kernel.smem<512xi32>
  %p = kernel.local_ptr %seen[%j] : !kernel.smem<512xi32>[tensor<512xi32>]
  kernel.store %p, %j : tensor<512x!kernel.ptr<i32, shared>>
  %q = kernel.local_ptr %seen[%i] : !kernel.smem<512xi32>[tensor<512xi32>]
  %y = kernel.load %q : tensor<512x!kernel.ptr<i32, shared>>
  %to = kernel.global_ptr %out[%i] : memref<512xi32>[tensor<512xi32>]
  kernel.store %to, %y : tensor<512x!kernel.ptr<i32, global>>
  kernel.return
}
"""


def line(location):
    return int(location.split(":")[-2])


def test_report(tools):
    (kernel,) = tools.compile(SOURCE).expect().kernels
    assert (kernel["name"], kernel["threads"], kernel["shared_bytes"]) == ("k", 128, 2048)

    (buffer,) = kernel["buffers"]
    assert (buffer["name"], buffer["offset"], buffer["bytes"]) == ("seen", 0, 2048)
    assert line(buffer["lifetime"]["last"]) == 12
    assert [each["buffer"] for each in kernel["zero_fills"]] == ["seen"]

    barriers = [(line(each["earlier"]), line(each["later"])) for each in kernel["barrier_sites"]]
    assert len(barriers) == kernel["barriers"] == 2
    assert barriers[-1] == (10, 12)

    assert (
        [line(each["location"]) for each in kernel["guard_sites"]] == [5] * kernel["guards"] == [5]
    )
    assert [line(each["location"]) for each in kernel["launch_checks"]] == [2]
    widths = {line(each["location"]): each["vector"] for each in kernel["accesses"]}
    assert (widths[10], widths[14]) == (1, 4)


def test_an_access_has_its_proof_and_its_place(tools):
    (kernel,) = tools.compile(SOURCE).expect().kernels
    bounds = {(line(each["location"]), each["bounds"]) for each in kernel["accesses"]}
    assert bounds == {(5, "guarded"), (8, "proved"), (10, "proved"), (12, "proved"), (14, "proved")}

    (buffer,) = kernel["buffers"]
    steps = [each["step"] for each in kernel["accesses"] if each.get("allocation") == 0]
    assert (steps[0], steps[-1]) == (buffer["lifetime"]["begin"], buffer["lifetime"]["end"])
    assert steps[-2] < kernel["barrier_sites"][-1]["step"] < steps[-1]
