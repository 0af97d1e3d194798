"""The token-level rollout, with real renderers and a real model."""

import asyncio
import json
import random

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from transformers import AutoModelForCausalLM, DynamicCache

import searcharena
from searcharena.core.errors import Fault, PromptTooLong, UsageError
from searcharena.hosts.rollout import Sampled
from searcharena.hosts.training import Training
from tests.hosts import failing, parity
from tests.suites.trainers import scripted
from tests.suites.trainers.conftest import MODEL
from tests.support import ROOT, apart_from_sizes, calls, in_order, says

STARTER = {"tasks": "builtin:starter", "max_search_results": 2, "short_ids": True}


def play(tokenizer, sample, position=0, **settings):
    async def sampler(prompt):
        return Sampled(*sample(prompt))

    training = Training.parse(scripted.settings(**settings))
    return asyncio.run(training.rollout(training.start("train", position, 0), tokenizer).run(sampler))


def triples(rollout):
    return [(sequence.ids, sequence.mask, sequence.logprobs) for sequence in rollout.sequences]


def writing(tokenizer, *texts):
    turns = iter(texts)
    return lambda prompt: (tokenizer.encode(next(turns)), None)


class Guided:
    """SmolLM2 can't call tools, so each turn's frame is forced, and the model samples where it has `...`.

    Every log-probability is the model's own, taken token by token from a cache, as a server does.
    """

    def __init__(self, model, tokenizer, frames):
        self.model, self.tokenizer, self.frames = model, tokenizer, iter(frames)
        self.cache, self.held, self.turns = DynamicCache(), [], []
        words = [
            token
            for text, token in tokenizer.get_vocab().items()
            if text.lstrip("Ġ").isascii() and text.lstrip("Ġ").isalpha()
        ]
        self.words = torch.tensor(sorted(words))

    def feed(self, ids, keep=0):
        self.held += ids
        logits = self.model(torch.tensor([ids]), past_key_values=self.cache, logits_to_keep=keep).logits
        return logits[0].log_softmax(-1)

    def __call__(self, prompt):
        shared = next(
            (n for n, (a, b) in enumerate(zip(self.held, prompt, strict=False)) if a != b), len(self.held)
        )
        self.cache.crop(shared)
        self.held = self.held[:shared]
        following, ids, logprobs = self.feed(prompt[shared:], keep=1)[-1], [], []
        for part in next(self.frames).replace("...", "\0...\0" * 5).split("\0"):
            if part == "...":
                chosen = [int(self.words[torch.multinomial((following[self.words] / 2).exp(), 1)])]
            elif not (chosen := self.tokenizer.encode(part)):
                continue
            for token, after in zip(chosen, self.feed(chosen), strict=True):
                ids.append(token)
                logprobs.append(float(following[token]))
                following = after
        self.turns.append(ids)
        return ids, logprobs


@torch.no_grad()
def test_a_real_models_log_probabilities_come_back_from_the_sequences(tokenizer):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    turns = [
        calls(("search_corpus", '{"query":"Instagram ..."}')),
        calls(("prune_chunks", {"doc_ids": ["c1"]})),
        calls(("search_corpus", {"query": "Facebook ...", "k": 1})),
        calls(("submit_answer", {"answer": "...", "supporting_doc_ids": ["c2"]})),
    ]
    sampler = Guided(model, tokenizer, [f"...{scripted.as_text(turn)}<|im_end|>" for turn in turns])
    rollout = play(tokenizer, sampler, arguments={**STARTER, "system_prompt": "Search."})

    assert rollout.episode.stop == "submitted"
    assert len(rollout.sequences) == len(rollout.episode.segments()) == 2
    assert any(tokenizer.encode(tokenizer.decode(ids)) != ids for ids in sampler.turns), "nothing to drift"
    trained, gaps = [], []
    for ids, mask, logprobs in triples(rollout):
        places = [at for at, bit in enumerate(mask) if bit]
        logits = model(torch.tensor([ids]), logits_to_keep=torch.tensor(places) - 1).logits[0]
        trained += [ids[at] for at in places]
        gaps += [
            abs(row[ids[at]] - logprobs[at]) for row, at in zip(logits.log_softmax(-1), places, strict=True)
        ]
    print(f"{len(trained)} sampled tokens, with a largest gap of {max(gaps):.1e}")
    assert max(gaps) < 1e-3
    assert trained == [token for ids in sampler.turns for token in ids]

    first = rollout.episode.steps[0]
    pruned = first.text[slice(*first.passages[0].at)]
    assert [pruned in tokenizer.decode(sequence.ids) for sequence in rollout.sequences] == [True, False]


@pytest.mark.parametrize("name", ["context-1", "search-rl", "bfcl-v4-web-search", "graphwalks"])
def test_the_runners_scores_in_a_sequence_for_each_segment(name, tokenizer):
    scores = {}
    for position in range(6):
        model = scripted.TokenModel(tokenizer, parity.Model(name))
        rollout = play(tokenizer, model, position, env=name, arguments=parity.CASES[name], max_length=10**6)
        model.assert_trained_once(triples(rollout))
        assert len(rollout.sequences) == len(rollout.episode.segments())
        scores[rollout.episode.task.id] = rollout.metrics
    scripted.assert_as_the_runner(scores, name)


def test_a_plain_chat_template_is_extended_without_rendering_a_turn_again(model_folder, tokenizer):
    plain = type(tokenizer).from_pretrained(model_folder)
    plain.chat_template = (ROOT / "tests/fixtures/chatml_with_calls.jinja").read_text()
    odd = '<tool_call>{"arguments":{"query":"Instagram"},   "name":"search_corpus"}</tool_call><|im_end|>'
    renderer = {"name": "default", "tool_parser": "qwen3"}
    rollout = play(plain, writing(plain, odd, "2012<|im_end|>"), arguments=STARTER, renderer=renderer)
    (sequence,) = rollout.sequences
    result = rollout.episode.steps[0].text
    ending = f"{odd}\n<|im_start|>tool\n{result}<|im_end|>\n<|im_start|>assistant\n2012<|im_end|>"
    assert plain.decode(sequence.ids).endswith(ending)


def test_a_template_and_a_parser_that_would_earn_nothing_are_found_before_training(
    model_folder, tokenizer, caplog
):
    fallback = Training(arguments=STARTER, renderer={"name": "default", "tool_parser": "qwen3"})
    with pytest.raises(UsageError, match="leaves the tools out"):
        fallback.check(tokenizer)
    template = (ROOT / "tests/fixtures/chatml_with_calls.jinja").read_text()
    for tag, warns in (("tool_call>", False), ("call>", True)):
        own = type(tokenizer).from_pretrained(model_folder)
        own.chat_template = template.replace("call>", tag)
        fallback.check(own)
        assert ("can't read a tool call" in caplog.text) == warns
    caplog.clear()
    Training(arguments=STARTER, renderer="qwen3").check(tokenizer)
    assert "can't read a tool call" not in caplog.text


def test_a_row_that_is_not_there_is_named():
    for split, position, cause in (
        ("train", 30, "has 30 tasks"),
        ("train", -1, "no position"),
        ("eval", 0, "eval_split"),
    ):
        with pytest.raises(UsageError, match=cause):
            Training(arguments={"tasks": "builtin:starter"}).start(split, position, 0)


def test_a_sampler_may_give_arrays(tokenizer):
    ids = np.array(tokenizer.encode("2012<|im_end|>"))
    (sequence,) = play(tokenizer, lambda prompt: (ids, np.full(len(ids), -0.5))).sequences
    assert json.dumps([sequence.ids[-len(ids) :], sequence.logprobs[-1]]) == json.dumps([ids.tolist(), -0.5])


def test_a_model_whose_calls_cannot_be_read_is_refused(tokenizer):
    with pytest.raises(UsageError, match="Name its family"):
        play(tokenizer, None, renderer=None)
    with pytest.raises(UsageError, match="renderer"):
        play(tokenizer, None, renderer="qwen2000")
    with pytest.raises(UsageError, match="doesn't fit this tokenizer"):
        play(tokenizer, None, renderer="glm-5")


def play_tags(tokenizer, *texts, **settings):
    return play(
        tokenizer, writing(tokenizer, *texts), env="search-r1", arguments={}, renderer=None, **settings
    )


def test_in_the_tag_dialect_a_result_continues_the_assistants_text(tokenizer):
    search, answer = "<think>Hm.</think> <search>Instagram</search>", "<answer>2012</answer>"
    rollout = play_tags(tokenizer, f"{search} <information>I made this up.</information>", f"{answer} Bye.")
    (sequence,) = rollout.sequences
    result = rollout.episode.steps[0].text
    assert result.startswith("\n\n<information>Doc 1")
    assert tokenizer.decode(sequence.ids).endswith(f"assistant\n{search}{result}{answer}")
    trained = [token for token, bit in zip(sequence.ids, sequence.mask, strict=True) if bit]
    assert tokenizer.decode(trained) == search + answer
    assert rollout.score.reward == 1


def test_in_the_tag_dialect_a_turn_without_an_action_is_corrected(tokenizer):
    rollout = play_tags(
        tokenizer, "Hello.<|im_end|>", "<answer>" + " um" * 20, "<answer>2012</answer>", max_turn_tokens=20
    )
    (sequence,) = rollout.sequences
    correction = rollout.episode.steps[0].text
    text = tokenizer.decode(sequence.ids)
    assert f"Hello.<|im_end|>\n<|im_start|>user\n{correction}<|im_end|>" in text
    assert text.endswith(f" um{correction}<answer>2012</answer>")
    assert rollout.score.reward == 1


@pytest.mark.parametrize("ending", ["<|im_end|>", "</answer<|im_end|>", " </search><|im_end|>"])
def test_a_tag_that_the_model_left_open_earns_nothing(ending, tokenizer):
    rollout = play_tags(tokenizer, *[f"<answer>2012{ending}"] * 3)
    assert (rollout.score.reward, rollout.metrics["mistakes"]) == (0, 3)


def test_the_runners_scores_in_the_tag_dialect(tokenizer, model_server, tmp_path):
    expected, scores = (
        parity.reference("search-r1", model_server(parity.writes_tags()), tmp_path, parity.TAGS),
        {},
    )
    for way, task in enumerate(searcharena.load("search-r1", **parity.TAGS).tasks):
        sample = writing(tokenizer, *(f"{turn['content']}<|im_end|>" for turn in parity.tag_turns(way, task)))
        rollout = play(tokenizer, sample, way, env="search-r1", arguments=parity.TAGS, renderer=None)
        scores[task.id] = scripted.shared(rollout.metrics)
    parity.assert_same_with_tags(scores, expected)


def test_whatever_the_model_writes_is_scored_and_survives_a_prune(tokenizer):
    pieces = [
        "<tool_call>",
        "</tool_call>",
        "<think>",
        "</think>",
        "<|im_start|>",
        "{",
        "[" * 2000,
        "null",
        "é",
    ]
    bodies = [
        '"\\ud800"',
        '"[1"',
        "[]",
        "NaN",
        '{"query": "\\ud800 Instagram"}',
        '{"k": 1' + "0" * 5000 + "}",
    ]
    pieces += [f'<tool_call>{{"name": "search_corpus", "arguments": {body}}}</tool_call>' for body in bodies]
    pieces += ['<tool_call>{"name": [7]}</tool_call>', '<tool_call>{"name": "search_corpus", </tool_call>']
    search, prune = (
        calls(("search_corpus", {"query": "Instagram"})),
        calls(("prune_chunks", {"doc_ids": "c1"})),
    )
    draw, pruned = random.Random(0), 0
    for _ in range(60):
        texts = [
            scripted.as_text(search),
            "".join(draw.choices(pieces, k=3)),
            scripted.as_text(prune),
            "2012",
        ]
        rollout = play(
            tokenizer, writing(tokenizer, *(f"{text}<|im_end|>" for text in texts)), arguments=STARTER
        )
        assert rollout.score is not None
        assert sum(sum(sequence.mask) for sequence in rollout.sequences) == sum(rollout.turn_lengths)
        pruned += len(rollout.episode.segments()) > 1
    assert pruned > 10


def test_text_after_a_call_is_charged(tokenizer):
    call = scripted.as_text(calls(("submit_answer", {"answer": "2012"})))
    brief, wordy = (
        play(
            tokenizer, writing(tokenizer, f"{call}{after}<|im_end|>"), arguments={**STARTER, "cost_weight": 1}
        )
        for after in ("", "word" * 100)
    )
    assert wordy.metrics["tokens"] == brief.metrics["tokens"] + 100


SUBMIT = '<tool_call>\n{%s"name": "submit_answer", "arguments": {%s"answer": "2012"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("turn", "filler"),
    [
        (SUBMIT % ('"notes": "FILLER", ', ""), "word"),
        (SUBMIT % ('"name": "FILLER", ', ""), "word"),
        (SUBMIT % ("", '"answer": "FILLER", '), "word"),
        (SUBMIT % ("FILLER", ""), " \n\t "),
        ("FILLER" + SUBMIT % ("", ""), " \n\t "),
        ("FILLER<think>a</think>" + SUBMIT % ("", ""), "word"),
        ("<think>a</think>FILLER</think>" + SUBMIT % ("", ""), "word"),
        (SUBMIT % ("", "") + "FILLER", "<think>"),
        (SUBMIT % ("", "") + "FILLER", "</tool_call>"),
    ],
)
def test_sampled_text_is_charged_wherever_it_stands(turn, filler, tokenizer):
    plain, padded = (
        play(tokenizer, writing(tokenizer, f"{text}<|im_end|>"), arguments={**STARTER, "cost_weight": 1})
        for text in (SUBMIT % ("", ""), turn.replace("FILLER", filler * 100))
    )
    assert padded.episode.stop == "submitted"
    assert padded.metrics["tokens"] - plain.metrics["tokens"] == pytest.approx(len(filler) * 100 / 4, abs=7)


def test_plain_turns_cost_what_they_do_over_a_chat_server(tokenizer):
    turns = [
        calls(("search_corpus", {"query": "Instagram café", "k": 2}), ("grep_corpus", {"pattern": "e"})),
        calls(("prune_chunks", {"doc_ids": [f"c{number}" for number in range(2, 60)]})),
        calls(("submit_answer", {"answer": "2012", "supporting_doc_ids": ["c1"]})),
    ]
    texts = [f"<think>\nHm.\n</think>\n\n{scripted.as_text(turn)}<|im_end|>" for turn in turns]
    rollout = play(tokenizer, writing(tokenizer, *texts), arguments={**STARTER, "cost_weight": 1})
    episode = rollout.episode.env.start(rollout.episode.task)
    for turn in turns:
        episode.act({**turn, "reasoning_content": "Hm."})
    assert apart_from_sizes(rollout.score) == apart_from_sizes(episode.score())


@pytest.mark.parametrize(
    ("name", "arguments", "warns"),
    [
        ("search-rl", {}, True),
        ("search-rl", {"max_context_tokens": 8000}, False),
        ("context-1", {**STARTER, "token_budget_chars": 100_000}, True),
        ("context-1", {**STARTER, "token_budget_chars": 30_000}, False),
        ("search-r1", {}, False),
    ],
)
def test_a_context_that_cannot_fit_in_a_sample_is_warned_of(name, arguments, warns, tokenizer, caplog):
    Training(env=name, arguments=arguments, renderer="qwen3").check(tokenizer)
    assert ("Raise max_length" in caplog.text) == warns


@pytest.mark.parametrize("trouble", [Fault, PromptTooLong])
@pytest.mark.parametrize("turns", [0, 1])
def test_only_a_prompt_that_the_model_made_too_long_is_scored(trouble, turns, tokenizer):
    model = scripted.TokenModel(tokenizer, in_order(calls(("search_corpus", {"query": "Instagram"}))))

    def sample(prompt):
        if len(model.turns) == turns:
            raise trouble("No.")
        return model(prompt)

    rollout, scored = play(tokenizer, sample, arguments=STARTER), trouble is PromptTooLong and turns == 1
    assert (rollout.score is not None, bool(rollout.sequences), rollout.metrics["fault"]) == (
        scored,
        scored,
        not scored,
    )


def test_no_sequence_passes_the_length_limit(tokenizer):
    model = scripted.TokenModel(tokenizer, lambda request: calls(("grep_corpus", {"pattern": "e"})))
    rollout = play(tokenizer, model, arguments=STARTER, max_turn_tokens=50, max_length=1500)
    assert rollout.episode.stop == "context_limit"
    assert rollout.score is not None
    assert 1300 < len(rollout.sequences[0].ids) <= 1500


def test_a_group_gets_one_task_and_the_draws_follow_the_step():
    arguments = {"tasks": "builtin:email?documents=150", "use_difficulty_schedule": True}
    training = Training.parse({"arguments": {**arguments, "difficulty_schedule_steps": 10}})
    early, again, late = ([training.start("train", n, step).task for n in range(40)] for step in (0, 0, 10))
    assert early == again
    assert [sum(task.difficulty == "easy" for task in tasks) > 20 for tasks in (early, late)] == [True, False]


def test_no_policy_raises_its_mean_by_causing_failures(tokenizer, model_server, monkeypatch, tmp_path):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)
    arguments = failing.arguments(model_server, tmp_path)
    fills_the_sample = {**calls(("search_corpus", {"query": "Hm"})), "content": " um" * 1400}
    failures = {**failing.OF_THE_MODEL, "overflow": lambda: fills_the_sample}
    failures["runs on"] = lambda: says("Let me think.", "length")  # a cut-off call gets another turn

    @settings(max_examples=12)
    @given(failing.policies(list(failures)))
    def check(ways):
        model = scripted.TokenModel(tokenizer, failing.model(ways, failures))
        rollouts = [play(tokenizer, model, n, arguments=arguments, max_length=4000) for n in range(6)]
        failing.assert_only_solving_pays(
            [rollout.score and rollout.score.reward for rollout in rollouts], ways
        )
        assert all(rollout.sequences for rollout in rollouts), "each is in the loss"
        stops.update(rollout.episode.stop for rollout in rollouts)

    stops = set()
    for ways in failing.each_once(failures):
        check = example(ways)(check)
    check()
    assert stops >= {"context_limit", "token_limit", "query_refused", "ungraded"}
