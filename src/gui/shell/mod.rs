//! The window around the views: the app, its panels, menus and dialogs. Only it changes shared state.

pub mod app;
pub mod apply;
pub mod banners;
pub mod commands;
pub mod details;
pub mod dialogs;
pub mod frame_times;
pub mod layout;
pub mod menus;
pub mod palette;
pub mod render;
mod replaying;
pub mod sidebar;
pub mod start;
pub mod tabs;
pub mod toolbar;
