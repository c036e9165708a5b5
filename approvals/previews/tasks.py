from celery import shared_task

from approvals.previews import rendering


@shared_task
def render_preview(digest: str) -> None:
    rendering.render(digest)
