"""What a kernel leaves out to start sooner costs the code nothing."""

from support.model_server import python


def test_a_kernel_loads_no_debugger_and_collects_garbage(home, server):
    server.say(python("import gc, sys\nprint('debugpy' in sys.modules, gc.isenabled())"))
    assert home.session("Coder").ask("@Coder go").message == "False True"
