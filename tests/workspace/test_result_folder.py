from doggedly.workspace.outputs.folder import update_folder


def test_the_users_files_and_edits_outlast_a_newer_result(tmp_path):
    def deliver(**texts):
        (draft := tmp_path / f"draft-{len(list(tmp_path.iterdir()))}").mkdir()
        for name, text in texts.items():
            (draft / name).write_text(text)
        update_folder(draft, result)

    result = tmp_path / "result"
    deliver(same="1", changed="1", dropped="1", edited="1", both="1")
    for name in ("own", "edited", "both"):
        (result / name).write_text("mine")
    deliver(same="1", changed="2", edited="1", both="2")
    expected = {"same": "1", "changed": "2", "edited": "mine", "both": "2", "both.yours": "mine", "own": "mine"}
    assert {file.name: file.read_text() for file in result.iterdir()} == expected
