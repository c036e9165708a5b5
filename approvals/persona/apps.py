from django.apps import AppConfig


class PersonaConfig(AppConfig):
    name = "approvals.persona"

    def ready(self) -> None:
        from approvals.persona import forgetting
        from audit import content

        content.erasing.connect(forgetting.names)
