import json

import numpy as np
import pytest

SUM = """
add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }
x = f32[2] parameter(0)
scale = f32[2] parameter(1)
total = f32[2] all-reduce(x), to_apply=add
y = f32[2] multiply(total, scale)
"""

DOUBLE_INFEED = """
start = token[] after-all()
fed = (f32[2], token[]) infeed(start)
x = f32[2] get-tuple-element(fed), index=0
twice = f32[2] add(x, x)
done = token[] outfeed(twice, start)
"""


@pytest.mark.parametrize("flags", ["", "--interpret"])
def test_replicas_take_rows_or_share_an_array(tenfold, flags):
    x = np.float32([[1, 2], [3, 4], [5, 6]])
    np.savez("in.npz", x, np.float32([1, 10]))
    tenfold(f"run p.hlo --replicas 3 --inputs in.npz --outputs out.npy {flags}", SUM)
    assert np.load("out.npy").tolist() == [[9, 120]] * 3


def test_the_module_gives_the_default_count(tenfold):
    done = tenfold("run p.hlo", "HloModule m, num_partitions=3\nid = u32[] partition-id()")
    assert done.stdout == "arr_0: u32[3] =\n[0, 1, 2]\n"


def test_bench_runs_all_devices(tenfold):
    report = json.loads(tenfold("bench p.hlo --replicas 2 --seconds 0 --json", SUM).stdout)
    assert report["run_seconds"] > 0


def test_infeed_and_outfeed_are_files(tenfold):
    np.save("feed.npy", np.float32([1, 2]))
    tenfold("run p.hlo --infeed feed.npy --outputs out.npz", DOUBLE_INFEED)
    assert np.load("out.npz")["outfeed_0"].tolist() == [2, 4]
    assert "infeed: needs another array" in tenfold("run p.hlo", status=1).stderr


def test_an_object_file_cannot_communicate(tenfold):
    done = tenfold("compile p.hlo --replicas 2 --name f --out .", SUM, status=1)
    assert "p.hlo:5" in done.stderr
    assert "needs the host or other devices" in done.stderr


@pytest.mark.parametrize(
    ("mesh", "groups"),
    [
        ("mesh['x'=2,'y'=2] {'x'}", "{{0,2},{1,3}}"),
        ("mesh['x'=2,'y'=2] {'y','x'}", "{{0,2,1,3}}"),
        ("mesh['x'=4] {'x':(2)2}", "{{0,1},{2,3}}"),
        ("mesh['x'=2,'y'=2], device_ids=(3,2,1,0) {'y'}", "{{3,2},{1,0}}"),
        ("mesh['x'=2,'y'=2], device_ids=([2,2]T(1,0)) {'y'}", "{{0,2},{1,3}}"),
        ("mesh['x'=2,'y'=2] {'x','x'}", None),
        ("mesh['x'=4] {'y'}", None),
        ("mesh['x'=4] {'x':(3)2}", None),
        ("mesh['x'=4], device_ids=(0,1) {'x'}", None),
    ],
)
def test_groups_along_the_axes_of_a_mesh(tenfold, mesh, groups):
    program = f"""HloModule m, replica_count=4
x = f32[4] parameter(0)
y = f32[4] all-to-all(x), replica_groups={mesh}, dimensions={{0}}
"""
    if groups:
        assert f"replica_groups={groups}" in tenfold("show p.hlo", program).stdout
    else:
        assert "p.hlo:3" in tenfold("show p.hlo", program, status=1).stderr


@pytest.mark.parametrize("command", ["run", "bench"])
def test_too_many_devices_are_refused_before_their_inputs_are_read(tenfold, command):
    done = tenfold(f"{command} p.hlo --replicas 60000", SUM, status=1)
    assert "the run has 60000 devices in one process, but may have 1024" in done.stderr
