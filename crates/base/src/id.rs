//! Typed 32-bit indices.

/// A number or an id that names a place in a table.
pub trait Position: Copy {
    /// The place.
    fn position(self) -> usize;
}

impl Position for usize {
    #[inline]
    fn position(self) -> usize {
        self
    }
}

impl Position for u32 {
    #[inline]
    fn position(self) -> usize {
        self as usize
    }
}

/// Declares an index type, and lets it index slices and vectors.
#[macro_export]
macro_rules! id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// The id of the item at `index`.
            #[inline]
            pub fn new(index: usize) -> Self {
                debug_assert!(u32::try_from(index).is_ok());
                Self(index as u32)
            }

            /// The position that this id stands for.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// The first `count` ids.
            pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
                (0..count as u32).map(Self)
            }
        }

        impl $crate::Position for $name {
            #[inline]
            fn position(self) -> usize {
                self.index()
            }
        }

        $crate::id!(@index $name, [T]);
        $crate::id!(@index $name, Vec<T>);
    };
    (@index $name:ident, $container:ty) => {
        impl<T> std::ops::Index<$name> for $container {
            type Output = T;
            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $container {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}
