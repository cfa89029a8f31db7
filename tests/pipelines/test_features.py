import pytest

import gozero
from gozero import storage
from gozero.config.features import FeaturesConfig
from gozero.errors import GozeroError
from gozero.manifest import read_manifest
from gozero.pipelines.cluster import ray_session
from tests import toy as world
from tests.pipelines.harness import corrupt, files, needs

pytestmark = pytest.mark.system


@pytest.fixture(autouse=True)
def downloaded(monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(hub.try_to_load_from_cache(FeaturesConfig.esm, "model.safetensors"), str):
        pytest.skip(f"{FeaturesConfig.esm} has not been downloaded")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def test_embeddings_resume_train_a_model_and_score_a_fasta_file(toy, tmp_path):
    needs("diamond")
    proteins = world.make_proteins(360)
    few = proteins[:80] + proteins[320:]
    options = {"ontology": toy.ontology, "annotations": toy.annotations, "split": toy.split}
    path = world.write_proteins(tmp_path / "proteins.tsv", few)
    dataset = gozero.prepare(path, output=tmp_path / "dataset", **options)
    output, twins = tmp_path / "features", world.write_fasta(tmp_path / "twins.faa", few[:5])

    with ray_session():
        gozero.features([dataset.path, twins], output=output, shard_residues=4000)
        model = gozero.train(dataset.path, output=tmp_path / "model", features=output, epochs=2)
    names = read_manifest(str(output), "features")["files"]
    assert len(names) == 4
    assert sum(len(storage.read_table(f"{output}/{name}")) for name in names) == len(few)
    assert model.manifest["network"]["language_model"] == FeaturesConfig.esm

    before = files(output)
    corrupt(output / names[1])
    gozero.features([dataset.path, twins], output=output, shard_residues=4000, engine="local")
    digests = storage.read_table(f"{output}/{names[1]}")["digest"]
    assert len(digests.unique()) == len(digests) > 0
    assert all(files(output)[name] == before[name] for name in names if name != names[1])

    fasta = world.write_fasta(tmp_path / "new.faa", world.make_proteins(5, seed=3, prefix="Q"))
    store = gozero.annotate(fasta, model=model.path, output=tmp_path / "store")
    assert store.manifest["counts"]["scored"] == 5


def test_input_without_sequences_is_refused(tmp_path):
    path = world.write_proteins(tmp_path / "in.tsv", world.make_proteins(3), sequences=False)
    with pytest.raises(GozeroError, match="no sequences"):
        gozero.features(path, output=tmp_path / "features")
