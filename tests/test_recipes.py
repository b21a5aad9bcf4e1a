import json

import pytest
import torch
import yaml
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_factsum import Summarizer, label_sentences, read_dataset
from hf_factsum.cli.main import main
from hf_factsum.runner import steps
from hf_factsum.runner.recipe import load_recipe
from hf_factsum.runner.splits import load_splits


@pytest.fixture
def run(tmp_path, model_dir, nli_dir, data, capsys):
    """The command on tiny models. Gives its status, standard output and standard error."""
    data.to_json(tmp_path / "data.jsonl")

    def run(recipe, *settings, flags=()):
        capsys.readouterr()
        paths = ["--data", str(tmp_path / "data.jsonl"), "--model", model_dir, "--output-dir", str(tmp_path / "out")]
        tiny = [f"checker.model={nli_dir}", "format.max_target_tokens=12"]
        return main(
            ["run", recipe, *paths, *flags, *(f"--set={each}" for each in (*tiny, *settings))]
        ), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("recipe", "settings", "trainings"),
    [
        ("quickstart", ["report.generation.length_penalty=8e-1"], 1),  # transformers will not save an inert setting
        ("finetune", ["finetune.lora.target_modules=[q_proj]", "finetune.learning_rate=1e-2"], 1),
        (
            "brio-faithful",
            ["finetune.skip=false", "filter.skip=false", "filter.count=6", "candidates.strategy=diverse"],
            3,
        ),
        (
            "brio-faithful",
            [
                "brio.eval_strategy=epoch",
                "brio.load_best_model_at_end=true",
                "brio.metric_for_best_model=faithful",
            ],
            2,
        ),
    ],
)
def test_a_recipe_saves_the_model_that_it_reports_on(run, tmp_path, model, monkeypatch, recipe, settings, trainings):
    monkeypatch.setattr(steps, "_ROUND_ROWS", 2)
    trains = {"finetune": recipe == "finetune" or "finetune.skip=false" in settings, "brio": recipe != "finetune"}
    settings = [*settings, *(f"{step}.logging_steps=1" for step, runs in trains.items() if runs)]
    status, output, errors = run(recipe, *settings, flags=["--json"])
    assert status == 0, errors
    folder = tmp_path / "out"
    assert json.loads(output) == json.loads((folder / "_run/report.json").read_text())
    assert {"unsupported", "rougeL", "words", "copied_bigrams"} <= json.loads(output)["table"]["changes"][
        "After"
    ].keys()
    assert ("flatters" in (folder / "README.md").read_text()) == (recipe != "finetune")
    assert (folder / "_run/report.html").read_text().count("data:image/svg") == 1 + trainings
    assert len(json.loads((folder / "_run/training_log.json").read_text())) == trainings

    saved, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    assert saved.state_dict().keys() == model.state_dict().keys()
    assert any(not torch.equal(weight, model.state_dict()[name]) for name, weight in saved.state_dict().items())
    for line in (folder / "_run/summaries.jsonl").read_text().splitlines()[1::2]:
        row = json.loads(line)
        ids = saved.generate(torch.tensor([tokenizer.encode(row["document"])]))
        assert tokenizer.decode(ids[0], skip_special_tokens=True) == row["summary"]
    recorded = (folder / "_run/recipe.yaml").read_text()
    assert load_recipe(str(folder / "_run/recipe.yaml")).to_yaml() == recorded


@pytest.mark.parametrize("recipe", ["ext-r", "ext-b", "rewrite", "ext-r-rw", "ext-b-rw"])
def test_the_thesis_recipes_save_the_system_that_they_report_on(
    tmp_path, capsys, articles, model_dir, encoder_dir, nli_dir, recipe
):
    articles.to_json(tmp_path / "data.jsonl")
    picks, writes = recipe != "rewrite", recipe not in ("ext-r", "ext-b")
    settings = [f"checker.model={nli_dir}"]
    settings += [f"label.options.model_type={encoder_dir}"] * ("-b" in recipe)
    settings += [f"extractive.model={encoder_dir}", "extractive.lora.r=2"] * (picks and writes)
    settings += ["format.max_source_tokens=60", "format.max_target_tokens=12", "finetune.num_train_epochs=1"] * writes
    flags = [
        "--data",
        tmp_path / "data.jsonl",
        "--model",
        model_dir if writes else encoder_dir,
        "--output-dir",
        tmp_path / "out",
    ]
    assert main(["run", recipe, *map(str, flags), *(f"--set={each}" for each in settings)]) == 0
    assert "First" in capsys.readouterr().out
    rows = read_dataset(tmp_path / "out/_run/summaries.jsonl")
    for name, system in (("lead-3", "First"), (tmp_path / "out", "After")):
        own = [row for row in rows if row["system"] == system]
        assert (
            [each.text for each in Summarizer(name, guard=False)([row["document"] for row in own])]
            == [row["summary"] for row in own]
            != []
        )
    logs = json.loads((tmp_path / "out/_run/training_log.json").read_text())
    assert [any("eval_loss" in entry for entry in log) for log in logs] == [True] * (picks + writes)
    recorded = tmp_path / "out/_run/recipe.yaml"
    assert load_recipe(str(recorded)).to_yaml() == recorded.read_text()


def test_own_labels_need_no_references_and_pairs_are_checked_first(tmp_path, capsys, articles, encoder_dir, model_dir):
    label_sentences(articles).remove_columns("summary").to_json(tmp_path / "data.jsonl")
    flags = ["--data", str(tmp_path / "data.jsonl"), "--output-dir", str(tmp_path / "out")]
    settings = [f"extractive.model={encoder_dir}", "pairs.num_sentences=7", "format.max_source_tokens=60"]
    settings += ["format.max_target_tokens=9"]
    assert main(["run", "ext-r-rw", *flags, "--model", model_dir, *(f"--set={each}" for each in settings)]) == 2
    assert "No row gives a pair" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    assert main(["run", "ext-r", *flags, "--model", encoder_dir]) == 0


@pytest.mark.parametrize("rounds", [1, 3, 99])
def test_each_round_has_its_own_rows_and_the_model_of_the_round_before(run, tmp_path, monkeypatch, model, rounds):
    calls, generate = [], steps.generate_candidates

    def watched(model, tokenizer, data, *args, **options):
        calls.append((float(model.lm_head.weight.detach().sum()), data["document"][:]))
        return generate(model, tokenizer, data, *args, **options)

    monkeypatch.setattr(steps, "generate_candidates", watched)
    monkeypatch.setattr(steps, "_ROUND_ROWS", 2)
    settings = f"candidates.rounds={rounds}", "data.max_rows=8", "candidates.strategy=sampling"
    status, output, errors = run("brio-faithful", *settings, flags=["--json"])
    assert status == 0, errors
    weights, shares = zip(*calls, strict=True)
    assert weights[0] == float(model.lm_head.weight.detach().sum()) and len(set(weights)) == len(calls)
    assert list(map(len, shares)) == {1: [8], 3: [3, 3, 2], 99: [2, 2, 2, 2]}[rounds]
    assert len(set().union(*shares)) == json.loads(output)["train_rows"] == 8


def test_rounds_refuse_to_start_from_one_checkpoint(run):
    status, _, errors = run("brio-faithful", "brio.resume_from_checkpoint=.")
    assert status == 2 and "set `candidates.rounds` to 1" in errors


def test_a_recipe_extends_others(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: brio-faithful\ndata: {path: d, max_rows: 9}")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\ndata: {max_rows: 5}\nsteps: [filter: {count: 2}]")
    recipe = load_recipe(str(tmp_path / "mine.yaml"))
    assert (recipe.data.path, recipe.data.max_rows, len(recipe.steps)) == ("d", 5, 5)
    assert (recipe.steps[0].count, recipe.steps[0].share, recipe.steps[0].by) == (2, None, "factsum")


def test_documents_alone_with_an_empty_one(run, tmp_path, data):
    rows = [{"Article": text, "summary": ""} for text in ["", *data["document"]]]
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    # With beams, the tiny model writes only loops, and those are no targets.
    assert "nothing to imitate" in run("brio-faithful", "checker.threshold=0.001")[2]
    status, output, errors = run("brio-faithful", "checker.threshold=0.001", "candidates.strategy=sampling")
    assert status == 0, errors
    assert "ROUGE-1" not in output
    assert "left out 1 rows with an empty document; the first is row 0" in errors


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("brio.learning_rte=1", "Did you mean 'learning_rate'"),
        ("learning_rate=1", "Did you mean 'brio.learning_rate'"),
        ("brio.learning_rate=fast", "`learning_rate` is 'fast'"),
        ("brio.lora.rank_=4", "Unknown key 'rank_'"),
        ("brio.lora.target_modules=[query]", "query"),
        ("brio.max_source_tokens=9", "under `format`"),
        ("brio.metric_for_best_model=rougeL", "needs an `eval_strategy`"),
        ("brio.report_to=wandb", "wandb"),
        ("brio.per_device_train_batch_size=0", "at least 1"),
        ("brio.resume_from_checkpoint=nowhere", "not a folder"),
        ("candidates.rounds=0", "greater than 0"),
        ("checker.device=gpu", "does not have"),
        ("rank.options.threshold=high", "`threshold` is 'high'"),
        ("report.generation.num_beam_groups=2", "saved with the model"),
        ("brio.skip=true", "last step must train"),
        ("candidates.skip=true", "needs a `candidates` step"),
        ("candidates.num_candidate=2", "Did you mean 'num_candidates'"),
        ("candidates.generation.temprature=2", "Did you mean 'temperature'"),
        ("candidates.generation.num_beams=4", "Set `num_candidates`"),
        ("rank.by=roug", "Did you mean 'rouge'"),
        ("filter.share=0.3", "no effect. Add --set filter.skip=false"),
        ("data.max_row=5", "Did you mean 'max_rows'"),
        ("data.document_column=body", "Unknown document column 'body'"),
        ("format.max_source_tokens=999", "only 64 positions"),
        ("checker.treshold=1", "Did you mean 'threshold'"),
        ("modle=x", "Did you mean 'model'"),
        ("seed", "key=value"),
    ],
)
def test_a_mistake_is_named_before_any_work(run, tmp_path, setting, message):
    status, output, errors = run("brio-faithful", setting)
    assert (status, output) == (2, "")
    assert message in errors
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: [candidate]", "Did you mean 'candidates'"),
        ("steps:\n  - brio:\n    margin: 1", "indented"),
        ("stesp: []", "Did you mean 'steps'"),
        ("steps: [", "line 1"),
        ("seed: 1\nseed: 2", "repeated on line 2"),
        ("", "mapping"),
        ("extends: mine.yaml", "extends itself"),
        ("steps: [extractive, finetune]", "then `pairs`"),
        ("steps: [pairs, extractive]", "The order"),
    ],
)
def test_a_broken_recipe_file(run, tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    status, _, errors = run(str(tmp_path / "mine.yaml"))
    assert status == 2
    assert message in errors


def test_yaml_as_people_write_it(tmp_path):
    text = "model: m\r\ndata: {path: d}\r\nsteps:\r\n- rank\r\n- brio: {learning_rate: 2e-4, save_strategy: no}\r\n"
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8-sig")
    listed = yaml.safe_load(load_recipe(str(tmp_path / "mine.yaml")).to_yaml())["steps"]
    assert (listed[1]["brio"]["learning_rate"], listed[1]["brio"]["save_strategy"]) == (2e-4, "no")


def test_no_held_back_document_is_trained_on(tmp_path):
    rows = [{"document": f"{case} {number}", "summary": "x"} for number in range(20) for case in ("Text", "text")]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, rows[:6])))
    settings = [("data.path", str(tmp_path / "a.jsonl")), ("finetune.eval_strategy", "epoch")]
    for more, sizes in (([], [24, 4, 4]), ([("report.data", str(tmp_path / "b.jsonl"))], [26, 4, 3])):
        splits = load_splits(load_recipe("finetune", settings + more))
        assert list(map(len, splits)) == sizes
        assert sum(len({text.lower() for text in split["document"]}) for split in splits) == 20


def test_a_scorer_from_a_file_ranks_and_belongs_to_the_run(run, tmp_path):
    (mine := tmp_path / "mine.py").write_text("def size(summaries, *_):\n    return list(map(len, summaries))\n")
    settings = f"rank.by={mine}:size", "candidates.num_candidates=3"
    assert run("brio-faithful", *settings)[0] == 0
    assert str(tmp_path) not in (tmp_path / "out/README.md").read_text()
    plan = json.loads(run("brio-faithful", *settings, flags=["--job", "--dry-run", "--push-to-hub=a/b", "--json"])[1])
    [staged] = [step["rank"]["by"] for step in plan["recipe"]["steps"] if "rank" in step]
    assert staged.removesuffix(":size") in plan["staging_repo"]["bytes"] and staged.endswith(".py:size")
    mine.write_text(mine.read_text().replace("len", "hash"))
    assert "--overwrite" in run("brio-faithful", *settings)[2]
