from django.apps import AppConfig


class PersonaConfig(AppConfig):
    name = "approvals.persona"

    def ready(self) -> None:
        from approvals.persona import erasure
        from audit import content

        content.erasing.connect(erasure.erase_profiles)
