"""Start ipykernel with its output on the process's own pipe: in order with its children's, and not lost in a crash."""

from ipykernel.kernelapp import IPKernelApp

if __name__ == "__main__":
    IPKernelApp.launch_instance(outstream_class=None)
