"""How much of the whole folder is labelled rightly, or how many objects it holds."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from fsl_desktop.engine.objects.tally import Tally
from fsl_desktop.engine.output.standing import Standing
from fsl_desktop.gui.widgets import theme
from fsl_desktop.support.formatting import counted, percent, with_interval


class Headline(QToolButton):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "headline")
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)  # so it keeps its height
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_standing(self, standing: Standing, is_read: bool) -> None:
        own, whole = standing.suggested, standing.whole
        if not (own and whole):
            unsure = f", and {standing.unsure:,} unsure" * bool(standing.unsure)
            self.setText(f"Every label is yours{unsure}" if standing.yours and is_read else "")
            self.setToolTip("")
        else:
            what = "the folder" if is_read else "those read"
            self.setText(
                f"About {percent(whole.value)} of {what} right ({whole.interval})"
                if own.is_checked
                else f"Not checked yet: {whole.interval} of {what} right"
            )
            how = (
                "by your answers for the images that Check next drew at random"
                if own.is_checked
                else "by the model's own signs. Answers in Check next will narrow that"
            )
            self.setToolTip(
                theme.tip(
                    f"Your {standing.yours:,} count as right, and the {standing.unsure:,} unsure "
                    f"as not. Of the {own.answers:,} suggested, {own.interval} are right, {how}."
                )
            )
        self.setEnabled(bool(self.text()))

    def show_count(self, tally: Tally, is_whole: bool) -> None:
        count, pictures = tally.count(None), counted(len(tally.counts), "picture")
        found = (
            f"{with_interval(*count)} object{'s' * (count.value != 1)} in {pictures}"
            + " so far" * (not is_whole)
        )
        self.setText(
            ("" if count.interval else "Not checked yet: ") + found if tally.counts else ""
        )
        self.setToolTip("The interval follows from the random pictures that you have completed.")
        self.setEnabled(bool(self.text()))
