"""Never imports Triton, and starts a child that does not either, and a worker that does."""

import multiprocessing
import os
import subprocess
import sys

REPORT = "import sys; print(sys.sitecustomized, {'kernelopt', 'torch', 'triton'} & {*sys.modules})"


def work():
    import torch
    from triton_kernels import gather

    out = torch.zeros(4)
    gather[(1,)](torch.arange(4.0), torch.tensor([3, 2, 1, 0]), out, 4)
    print(out.tolist(), flush=True)
    os._exit(0)


if __name__ == "__main__":
    print(sys.argv[1:], "triton" in sys.modules, flush=True)
    subprocess.run([sys.executable, "-c", REPORT], check=True)
    # This is how Inductor starts its workers.
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    worker = multiprocessing.get_context("spawn").Process(target=work)
    worker.start()
    worker.join()
    sys.exit(7)
