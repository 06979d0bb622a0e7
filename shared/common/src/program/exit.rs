//! Exit codes.

use gatehouse_model::Verdict;

/// In rising order of weight, so that `max` combines them: a definite no outranks undecided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// 0: yes, admitted, clean, or a complete listing.
    #[default]
    Yes,
    /// 3: the view was partial, or something could not be evaluated.
    Undecided,
    /// 1: no, denied, findings, or a failed test.
    No,
    /// 2: the tool could not run. Returning an error from the command gives this.
    Failed,
}

impl Exit {
    /// From whether there is a definite no, and whether anything is undecided.
    pub fn of(no: bool, undecided: bool) -> Self {
        match (no, undecided) {
            (true, _) => Self::No,
            (false, true) => Self::Undecided,
            (false, false) => Self::Yes,
        }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Yes => 0,
            Self::No => 1,
            Self::Failed => 2,
            Self::Undecided => 3,
        }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        Self::of(verdict == Verdict::Denied, verdict == Verdict::Undecided)
    }
}

impl FromIterator<Exit> for Exit {
    fn from_iter<I: IntoIterator<Item = Exit>>(exits: I) -> Self {
        exits.into_iter().max().unwrap_or_default()
    }
}
