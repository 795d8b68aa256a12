import asyncio
import threading
from pathlib import Path

import pytest

from orchestrator import OrchestratorError
from support.home import function, statuses, until
from support.model_server import plan, step, text_of, word


def test_the_planner_answers_by_itself_and_the_answer_is_marked(home, server):
    server.say(word("Paris"))
    result = home.session("Echo").ask("Capital of France?")
    assert (result.stop, result.message, result.plan) == ("Completed", "Paris", ())
    assert "Nothing ran" in result.warnings[0]
    assert "sales.csv" in server.last


def test_results_pass_along_sequential_edges_with_no_planner_call(home, server):
    steps = step(1, "abc", "Picky"), step(2, "Rhyme", "Writer", after=[1]), step(3, "Tell", "User", review=[2])
    server.say(plan(*steps), "a rhyme", word("done"))
    result = home.session("Picky", "Writer").ask("go")
    assert [(step.status, step.result) for step in result.plan] == [
        ("done", "ABC"),
        ("done", "a rhyme"),
        ("done", "done"),
    ]
    assert "abc" in text_of(server.requests[1]) and "ABC" in text_of(server.requests[1])
    assert (result.usage.calls, result.usage.prompt_tokens, result.usage.cached_tokens) == (3, 300, 120)


def test_independent_steps_run_at_the_same_time(home, server):
    server.say(plan(step(1, "a", "Meet"), step(2, "b", "Meet")), word("met"))
    assert statuses(home.session("Meet").ask("go")) == ["done", "done"]


def test_a_chain_does_not_wait_for_an_unrelated_step(home, server):
    server.say(
        plan(step(1, "await:x", "Files"), step(2, "-", "Files"), step(3, "touch:x", "Files", after=[2])), word(".")
    )
    assert statuses(home.session("Files").ask("go")) == ["done"] * 3


def test_an_interactive_edge_returns_to_the_planner_and_the_same_plan_means_go_on(home, server):
    same = plan(
        step(1, "log:one", "Files"), step(2, "log:two", "Files", review=[1]), step(3, "Tell", "User", review=[2])
    )
    server.say(same, lambda _: same if Path("log").read_text() == "one\n" else "", word("ok"))
    assert statuses(home.session("Files").ask("go")) == ["done"] * 3
    assert Path("log").read_text() == "one\ntwo\n"


def test_the_planner_does_a_step_in_the_middle_itself(home, server):
    same = plan(step(1, "a", "Echo"), step(2, "Compare", "User", review=[1]), step(3, "b", "Echo", review=[2]))
    server.say(same, same, word("ok"))
    assert statuses(home.session("Echo").ask("go")) == ["done"] * 3


def test_a_used_id_with_another_task_is_a_new_step(home, server):
    first = plan(step(1, "old", "Echo"), step(5, "dropped", "Echo", review=[1]))
    server.say(first, plan(step(1, "new", "Echo"), step(2, "got {result:1}", "Echo")), word("ok"))
    result = home.session("Echo").ask("go")
    assert [(step.status, step.result) for step in result.plan] == [
        ("done", "old"),
        ("skipped", ""),
        ("done", "new"),
        ("done", "got new"),
    ]
    assert [step.task for step in result.init_plan] == ["old", "dropped"]


def test_merged_steps_that_are_listed_again_do_not_run_again(home, server):
    steps = step(1, "Draft it", "Writer"), step(2, "Polish it", "Writer", after=[1]), step(3, "x", "Echo", review=[2])
    server.say(plan(*steps), "text", plan(*steps), word("ok"))
    result = home.session("Writer", "Echo").ask("go")
    assert [(step.merged_from, step.task) for step in result.plan] == [
        ((1, 2), "Draft it, then polish it"),
        ((3,), "x"),
    ]
    assert statuses(result) == ["done", "done"]


def test_a_failure_holds_its_dependents_and_is_retried_after_a_new_prerequisite(home, server):
    first = step(1, "need:x", "Files"), step(2, "log:after", "Files", after=[1]), step(3, "log:apart", "Files")
    second = step(4, "touch:x", "Files"), step(1, "need:x", "Files", after=[4]), first[1]
    server.say(plan(*first), plan(*second), word("ok"))
    result = home.session(workers={"Files": function("files", repeatable=True)}).ask("go")
    assert "FileNotFoundError" in text_of(server.requests[1])
    assert [(step.id, step.status) for step in result.plan] == [(n, "done") for n in (3, 4, 1, 2)]
    assert (Path("log").read_text(), result.warnings) == ("apart\nafter\n", ())


def test_a_step_that_stayed_failed_is_shown_with_the_answer(home, server):
    server.say(plan(step(1, "bad", "Picky"), step(2, "x", "Picky", after=[1])), word("All fine"))
    result = home.session("Picky").ask("go")
    assert (result.message, statuses(result)) == ("All fine", ["failed", "skipped"])
    assert "cannot take bad" in result.warnings[0]


@pytest.mark.parametrize(("tasks", "calls"), [(["bad"], 2), (["bad a", "bad b"], 3), (["fine a", "fine b"], 5)])
def test_going_in_circles_ends_the_turn_early(home, server, tasks, calls):
    server.say(*(plan(step(n + 1, tasks[n % len(tasks)], "Picky")) for n in range(10)))
    assert (home.session("Picky").ask("go").stop, len(server.requests)) == ("TaskFailure", calls)


def test_a_bad_plan_goes_back_with_the_complaint_and_none_of_it_runs(home, server):
    server.default = plan(step(1, "touch:x", "Files"), step(2, "b", "Files", after=[9]))
    result = home.session("Files").ask("go")
    assert (result.stop, len(server.requests), Path("x").exists()) == ("TaskFailure", 3, False)
    assert "step 9, which does not exist" in server.last


def test_the_answer_to_a_question_keeps_the_finished_steps(home, server):
    steps = step(1, "log:one", "Files"), step(2, "log:two", "Files", review=[1])
    server.say(plan(*steps), word("Which?", "Clarification"), plan(*steps), word("ok"), plan(steps[0]), word("ok"))
    session = home.session("Files")
    assert statuses(session.ask("go")) == ["done", "pending"]
    assert statuses(session.ask("that one")) == ["done", "done"]
    session.ask("once more")
    assert Path("log").read_text() == "one\ntwo\none\n"


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"steps": 1}, ["done", "skipped"]),
        ({"seconds": 5}, ["done", "cancelled"]),
        ({"tokens": 50}, ["skipped", "skipped"]),
    ],
)
def test_a_limit_ends_the_turn_with_the_partial_results(home, server, limits, expected):
    server.say(word("warm"), plan(step(1, "partial", "Picky"), step(2, "x", "Hang", after=[1])))
    home.session("Echo").ask("hello")  # the first call's imports must not count against the limit
    result = home.session("Picky", "Hang", limits=limits).ask("go")
    assert (result.stop, statuses(result)) == ("TaskFailure", expected)
    assert f"limits.{next(iter(limits))}" in result.message
    assert ("PARTIAL" in result.message) == (expected[0] == "done")


def test_endless_replanning_meets_a_limit(home, server):
    server.default = lambda _: plan(step(len(server.requests), f"try {len(server.requests)}", "Echo"))
    assert "limits.rounds" in home.session("Echo", limits={"rounds": 3}).ask("go").message


def test_review_auto_lets_one_clean_result_stand(home, server):
    session = home.session("Picky", planner={"review": "auto"})
    server.say(plan(step(1, "a", "Picky"), step(2, "Tell", "User", review=[1])))
    assert session.ask("one").message == "A"
    server.say(plan(step(1, "a", "Picky"), step(2, "b", "Picky")), word("both"))
    assert session.ask("two").message == "both"
    server.say(plan(step(1, "bad", "Picky")), word("sorry", "TaskFailure"))
    assert session.ask("three").message == "sorry"


def test_a_tag_skips_the_planner(home, server):
    session = home.session("Picky", "Echo", default_agent="echo")
    assert session.ask("@picky {result:1} a").message == "{RESULT:1} A"
    assert session.ask("@Picky bad").stop == "TaskFailure"
    assert session.ask("@pikcy a").message.endswith("'Picky'? The team: @Picky, @Echo, @Planner.")
    for untagged in ("a@b.org wrote", "@b.org wrote", "@cache\ndef f(): ...", "@app.route('/')"):
        assert session.ask(untagged).message == untagged
    assert not server.requests


def test_a_function_has_its_arguments_filled_from_its_type_hints(home, server):
    server.say('{"start": "soon"}', '{"start": "2024-02-28", "days": 2}')
    assert home.session(workers={"Dates": function("days_after")}).ask("@Dates two days on").message == "2024-03-01"
    assert "In start:" in server.last


def test_a_workers_timeout_fails_its_step_alone(home, server):
    server.say(plan(step(1, "x", "Hang"), step(2, "y", "Echo")), word("ok"))
    result = home.session("Echo", workers={"Hang": function("hang", timeout=0.1)}).ask("go")
    assert (statuses(result), "Timed out" in result.plan[0].result) == (["failed", "done"], True)


def test_stopping_keeps_the_session(home, server):
    session = home.session("Files")
    server.say(plan(step(1, "touch:x await:never", "Files"), step(2, "-", "Files", after=[1])), word("still here"))
    threading.Thread(target=lambda: until(Path("x").exists) and session.stop()).start()
    result = session.ask("go")
    assert (result.stop, statuses(result)) == ("Interrupted", ["interrupted", "cancelled"])
    assert session.ask("hello").message == "still here"


def test_the_async_api_and_misuse(home):
    session = home.session("Files")

    async def both():
        first = asyncio.create_task(session.ask_async("@Files touch:started await:x"))
        await asyncio.to_thread(until, Path("started").exists)
        with pytest.raises(OrchestratorError, match="middle of a turn"):
            await session.ask_async("second")
        Path("x").touch()
        return await first

    assert asyncio.run(both()).stop == "Completed"
    with pytest.raises(OrchestratorError, match="empty"):
        session.ask(" ")
    session.close()
    with pytest.raises(OrchestratorError, match="closed"):
        session.ask("x")


@pytest.mark.parametrize("profile", ["full", "compact"])
def test_each_request_extends_the_one_before_and_the_schema_is_strict(home, server, profile):
    session = home.session("Echo", model={"profile": profile})
    server.say("nonsense", plan(step(1, "bad", "Echo")))
    server.default = word("ok")
    for message in ("one", "two", "three"):
        session.ask(message)
        Path(f"{message}.txt").touch()
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    wanted = server.requests[0]["response_format"]["json_schema"]
    assert wanted["strict"] and "'send_to': {'type': 'string', 'enum': ['Echo', 'User']}" in str(wanted)


def test_a_step_over_another_list_is_a_new_step(home, server):
    lists = step(1, "a b", "Split"), step(2, "c d", "Split")
    server.say(
        plan(*lists, step(3, "{item}", "Echo", for_each=1)), plan(step(3, "{item}", "Echo", for_each=2)), word(".")
    )
    assert home.session("Split", "Echo").ask("go").plan[-1].result == "c\nd"


def test_the_same_plan_after_the_users_answer_means_go_on(home, server):
    same = plan(
        step(0, "a", "Split"), step(2, "Ask", "User", review=[0]), step(3, "{item}!", "Echo", review=[2], for_each=0)
    )
    server.say(same, word("Which?", "Clarification"), same, word("ok"))
    session = home.session("Split", "Echo")
    session.ask("go")
    assert session.ask("that one").plan[-1].result == "a!"


def test_an_async_function_that_blocks_still_times_out(home):
    gate = home.root / "gate"
    result = home.session(workers={"B": function("block", timeout=0.1)}).ask(f"@B {gate}")
    gate.touch()
    assert "Timed out" in result.message
