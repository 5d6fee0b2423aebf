"""What staff read, in their own language.

Code that draws for Slack calls `tr`, which answers in the current language. All other code makes a
`Text`: English for the log, the command line and the model, and translated where it is shown.
"""

from askfirst.language.language import ENGLISH, Language, current, speaking
from askfirst.language.text import N_, Text, local, tr, tr_plural, with_more

__all__ = [
    "ENGLISH",
    "N_",
    "Language",
    "Text",
    "current",
    "local",
    "speaking",
    "tr",
    "tr_plural",
    "with_more",
]
