"""Labels and models in other tools' formats. The list of formats, and the rows that go out."""
