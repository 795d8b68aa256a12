from orchestrator import background
from orchestrator.models.pool import Pool
from orchestrator.models.spec import ModelSpec


def test_a_local_model_is_shared_until_its_last_user_closes():
    spec = ModelSpec("file", "never-loaded.gguf")
    first, second, third = Pool(), Pool(), Pool()
    model = first.get(spec)
    assert second.get(spec) is model
    background.run(first.close())
    assert second.get(spec) is model
    background.run(second.close())
    assert third.get(spec) is not model
    background.run(third.close())
