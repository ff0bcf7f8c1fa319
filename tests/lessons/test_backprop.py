from tinygrad_edu import cli


def test_it_agrees_and_then_diagnoses(capsys, tmp_path):
    assert cli.main(["demo", "backprop", "--draw", str(tmp_path / "graph.dot")]) == 0
    agreed, _, diagnosed = capsys.readouterr().out.partition("The same code")
    assert "Your gradients are right." in agreed and "WRONG" not in agreed
    assert "derivative at a2 is evaluated at its output, not at its input z2" in diagnosed
    assert "W2" in (tmp_path / "graph.dot").read_text()
