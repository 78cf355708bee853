//! Points and rectangles, in pixels at zoom 1, with y growing downwards.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

pub const fn point(x: f32, y: f32) -> Point {
    Point { x, y }
}

impl Point {
    pub fn moved(self, x: f32, y: f32) -> Self {
        point(self.x + x, self.y + y)
    }

    pub fn distance(self, other: Self) -> f32 {
        (other.x - self.x).hypot(other.y - self.y)
    }

    /// The point that lies this fraction of the way to `other`.
    pub fn towards(self, other: Self, fraction: f32) -> Self {
        self.moved((other.x - self.x) * fraction, (other.y - self.y) * fraction)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub left: f32,
    pub top: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn sized(width: f32, height: f32) -> Self {
        Self { left: 0.0, top: 0.0, width, height }
    }

    pub fn right(self) -> f32 {
        self.left + self.width
    }

    pub fn bottom(self) -> f32 {
        self.top + self.height
    }

    pub fn moved(self, x: f32, y: f32) -> Self {
        Self { left: self.left + x, top: self.top + y, ..self }
    }
}
