"""Changing over to a fine-tuned model. Until it has read every image, the project keeps the old."""

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.engine.session import Session
from fsl_desktop.project import model_choice


def adopt(session: Session, tuned: Backbone) -> None:
    model_choice.await_backbone(session.project, tuned)
    resume(session)


def resume(session: Session) -> None:
    """Also after the project was closed midway: what had been read is in the cache."""
    project = session.project

    def take_over() -> None:
        session.apply(model_choice.use_awaited(project))
        session.reading.drop_candidate()
        model_choice.await_backbone(project, None)

    if awaited := model_choice.awaited_backbone(project):
        session.reading.stage_candidate(awaited, take_over)


def abandon(session: Session) -> None:
    model_choice.await_backbone(session.project, None)
    session.reading.drop_candidate()
