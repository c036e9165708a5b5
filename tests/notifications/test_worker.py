from tests.support.demo import Demo, eventually


def test_the_running_worker_takes_up_a_new_file_and_sends(tmp_path, chat):
    with Demo(tmp_path, "--empty") as demo:
        proposal = demo.agent.propose()
        settings = f"gather_for: 1s\nchannels: {{team: {{url: 'json://{chat.address}/team'}}}}"
        (tmp_path / "notifications.yaml").write_text(settings)
        [(_, post)] = eventually(lambda: chat.posts)
    assert proposal["review_url"] in post["message"]
