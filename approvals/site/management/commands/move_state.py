from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.site import state_move
from audit import stores


class Command(BaseCommand):
    help = "Moves the data folder's state to the bucket at COUNTERSIGN_STATE_URL. Stop the console first."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            state_move.move_to_bucket()
        except (state_move.MoveError, OSError) as error:
            raise CommandError(f"The state was not moved. {error}") from None
        self.stdout.write(f"The state is in {stores.current()}. Give every process the same COUNTERSIGN_STATE_URL.")
