package template

// list copies items from a stored list as they are read, and all of them only when it must.
type list struct {
	raw    []any // each may be lazy; empty while unread
	tuple  bool
	fields []string // names for the items

	from   *lazy
	unread bool
	picked map[int]any // the items that have been read singly
}

func newList[T any](values []T) *list {
	if raw, ok := any(values).([]any); ok {
		return &list{raw: raw}
	}
	l := &list{raw: make([]any, checkItems(len(values)))}
	for i, v := range values {
		l.raw[i] = v
	}
	return l
}

func newTuple(values ...any) *list { return &list{raw: values, tuple: true} }

func (l *list) stored() []any { return l.from.stored.([]any) }

func (l *list) len() int {
	if l.unread {
		return len(l.stored())
	}
	return len(l.raw)
}

// item may be lazy.
func (l *list) item(i int) any {
	if !l.unread {
		return l.raw[i]
	}
	v, known := l.picked[i]
	if !known {
		if v = l.from.origin.postpone(l.stored()[i], l.from, i); !isScalar(v) {
			if l.picked == nil {
				l.picked = map[int]any{}
			}
			l.picked[i] = v
		}
	}
	return v
}

// all returns the items, which may be lazy.
func (l *list) all() []any {
	if !l.unread {
		return l.raw
	}
	stored := l.stored()
	var spare []lazy // one allocation for all of them
	l.raw = make([]any, len(stored))
	for i, item := range stored {
		if l.raw[i] = item; isScalar(item) {
			continue
		}
		if len(spare) == 0 {
			spare = make([]lazy, len(stored)-i)
		}
		spare[0] = lazy{stored: item, origin: l.from.origin, parent: l.from, key: i}
		l.raw[i], spare = &spare[0], spare[1:]
	}
	for i, item := range l.picked {
		l.raw[i] = item
	}
	l.unread, l.picked = false, nil
	return l.raw
}
