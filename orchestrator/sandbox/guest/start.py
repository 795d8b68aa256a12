"""Start ipykernel with its output on the process's own pipe: in order with its children's, and not lost in a crash."""

import gc
import sys


def main() -> None:
    gc.disable()  # until `runtime.set_up`, since imports leave little to collect
    # No debugger can reach the sandbox, and loading one slows every start. ipykernel does without if the import fails.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    from ipykernel.kernelapp import IPKernelApp

    app = IPKernelApp.instance(outstream_class=None)
    app.initialize()
    del sys.modules["debugpy"]
    app.start()


if __name__ == "__main__":
    main()
