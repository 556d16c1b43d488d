#include "search.hpp"

#include <list>
#include <set>
#include <utility>

#include "symmetry.hpp"
#include "thread.hpp"

namespace explorer {

// What one thread found from a run of consecutive states. Chunks are merged in order.
struct Search::Chunk {
    Row claims;  // each is an id, its claimant, and if the store is keyed, the real state
    std::vector<uint32_t> edges;
    std::optional<Event> event;
    uint32_t source = NoState;
    uint64_t generated = 0;
};

class Search::Lane {
public:
    explicit Lane(Search& search)
        : worker(search.world_),
          stepper(worker, search.job),
          search_(search),
          job_(search.job),
          store_(search.store_),
          symmetry_(worker, job_.permutations),
          width_(search.world_.width) {}

    void expand(uint32_t rank, Chunk& chunk) {
        const Value* state = store_.state(store_.id_at(rank));
        uint32_t level = static_cast<uint32_t>(search_.level_starts.size());
        std::optional<Failure> failure;
        successors_.clear();
        try {
            stepper.generate(state, level, rank, successors_);
        } catch (Failure& caught) {
            failure = std::move(caught);  // the successors found before it come first
        }
        size_t count = successors_.size();
        chunk.generated += count;
        hashes_.resize(count);
        for (size_t i = 0; i < count; ++i) {
            if (const Node* label = successors_.labels[i]) note_taken(label->id);
            if (!search_.is_keyed_) store_.prefetch(hashes_[i] = store_.hash(successor(i)));
        }
        if (job_.keep_graph) stepper.state_bits(bits_);
        size_t first_edge = chunk.edges.size();
        for (size_t i = 0; i < count; ++i) {
            uint32_t id = visit(successor(i), hashes_[i], rank, true, chunk);
            if (job_.keep_graph && id) add_edge(rank, id, successor(i), first_edge, chunk);
        }
        if (failure) throw std::move(*failure);
        if (count == 0 && job_.watch_stuck) throw Event{Event::Stuck, 0, {}, {}};
        if (job_.keep_graph) add_edge(rank, store_.id_at(rank), state, first_edge, chunk);
    }

    // Gives the state's id, or 0 if it is out of bounds.
    uint32_t visit(const Value* to, uint64_t hash, uint32_t claimant, bool has_step, Chunk& chunk) {
        try {
            bool is_in_bounds = stepper.is_in_bounds(to, has_step);
            const Value* key = to;
            if (search_.is_keyed_ && is_in_bounds) hash = store_.hash(key = key_of(to));
            uint32_t id = is_in_bounds ? store_.find(hash, key) : 0;
            // A state that ends the search is never stored, so each of its parents sees it as new.
            if (!id) stepper.watch_state(to, has_step);
            if (job_.count_hopes) stepper.count_state(to);
            if (has_step) stepper.watch_step(to);
            if (!is_in_bounds) return 0;
            if (!id) id = store_.insert(hash, key);
            if (id > ranked && store_.claim(id, claimant)) {
                chunk.claims.insert(chunk.claims.end(), {id, claimant});
                if (search_.is_keyed_) chunk.claims.insert(chunk.claims.end(), to, to + width_);
            }
            return id;
        } catch (Failure& failure) {
            throw Event{Event::Failed, 0, Row(to, to + width_), std::move(failure)};
        }
    }

    void label(uint32_t rank, uint32_t level, std::vector<int32_t>& steps) {
        successors_.clear();
        stepper.generate(store_.state(store_.id_at(rank)), level, rank, successors_);
        std::set<std::pair<int32_t, int32_t>> found;
        for (size_t i = 0; i < successors_.size(); ++i) {
            uint32_t id = 0;
            if (stepper.is_in_bounds(successor(i), true)) {
                const Value* key = search_.is_keyed_ ? key_of(successor(i)) : successor(i);
                id = store_.find(store_.hash(key), key);
            }
            const Node* name = successors_.labels[i];
            found.emplace(id ? store_.rank(id) : NoState, name ? name->id : NoState);
        }
        for (auto [to, name] : found)
            steps.insert(steps.end(), {static_cast<int32_t>(rank), to, name});
    }

    Row follow(const Row& from, uint32_t level, uint32_t id, Value letter) {
        successors_.clear();
        stepper.generate(from.data(), level, 0, successors_);
        successors_.take(worker, from.data());
        stepper.state_bits(bits_);
        Row found;
        for (size_t i = successors_.size(); i-- > 0;) {
            const Value* to = successor(i);
            if (i + 1 < successors_.size() && !stepper.is_in_bounds(to, true)) continue;
            const Value* key = key_of(to);
            if (store_.find(store_.hash(key), key) != id) continue;
            found.assign(to, to + width_);
            if (stepper.letter(bits_, to) == letter) break;
        }
        return found;
    }

    Worker worker;
    Stepper stepper;
    std::vector<uint64_t> taken;
    uint32_t ranked = 0;  // ids up to this belong to earlier levels

private:
    const Value* successor(size_t index) const { return successors_.rows.data() + index * width_; }

    void note_taken(uint32_t label) {
        if (UNLIKELY(label >= taken.size())) taken.resize(label + 1);
        ++taken[label];
    }

    const Value* key_of(const Value* state) {
        key_.assign(state, state + width_);
        if (!job_.permutations.empty()) symmetry_.reduce(key_.data(), job_.view != nullptr);
        if (job_.view) key_.assign(1, stepper.looking_at(key_.data(), [&] { return view(); }));
        return key_.data();
    }

    Value view() {
        Value value = worker.value(*job_.view);
        worker.at = job_.view;
        if (worker.has(value, Opaque)) worker.fail("a view cannot hold {}", {value});
        return value;
    }

    void add_edge(uint32_t rank, uint32_t id, const Value* to, size_t first, Chunk& chunk) {
        std::vector<uint32_t>& edges = chunk.edges;
        // Only the latest edges are searched for a repeat. One that is missed does no harm.
        auto has_edge = [&](auto is_same) {
            for (size_t i = edges.size(); i > first && i + 96 > edges.size(); i -= 3) {
                if (edges[i - 2] == id && is_same(edges[i - 1])) return true;
            }
            return false;
        };
        if (!search_.is_keyed_ && has_edge([](Value) { return true; })) return;
        try {
            Value letter = stepper.letter(bits_, to);
            if (search_.is_keyed_ && has_edge([&](Value other) { return other == letter; })) return;
            edges.insert(edges.end(), {rank, id, letter});
        } catch (Failure& failure) {
            throw Event{Event::Failed, 0, Row(to, to + width_), std::move(failure)};
        }
    }

    Search& search_;
    const Job& job_;
    Store& store_;
    Symmetry symmetry_;
    const uint32_t width_;
    Successors successors_;
    std::vector<uint64_t> hashes_;
    Row key_;
    std::vector<Value> bits_;
};

// Hands initial states to the lanes in batches, since there may be very many. With several
// workers, one batch is admitted while the next is listed.
class Search::Starts : public Successors {
public:
    Starts(Search& search, const char* floor) : search_(search), floor_(floor) {}

    bool take(Worker& w, const Value* state) override {
        Successors::take(w, state);
        if (size() < Batch) return false;
        if (search_.job.workers == 1) return finish();
        if (wait()) return true;
        std::swap(rows, batch_.rows), std::swap(labels, batch_.labels);
        clear();
        admitting_.emplace([this](const char* floor) { admit_aside(floor); });
        return false;
    }

    // Each says whether the search has met an event.
    bool finish() {
        if (!wait()) search_.admit_initial(*this, floor_);
        clear();
        return search_.event.has_value();
    }
    bool wait() {
        if (admitting_) {
            struct Reset {
                ~Reset() { thread.reset(); }
                std::optional<Thread>& thread;
            } reset{admitting_};
            admitting_->join();
        }
        return search_.event.has_value();
    }

private:
    static constexpr size_t Batch = 1 << 15;

    // The listing may never find another state, so it is stopped as soon as it is not needed.
    void admit_aside(const char* floor) {
        try {
            search_.admit_initial(batch_, floor);
        } catch (...) {
            search_.world_.stop = true;
            throw;
        }
        if (search_.event) search_.world_.stop = true;
    }

    Search& search_;
    const char* floor_;
    Successors batch_;
    std::optional<Thread> admitting_;
};

Search::Search(World& world, Job given)
    : job(std::move(given)),
      world_(world),
      is_keyed_(job.view || !job.permutations.empty()),
      store_(job.view ? 1 : world.width, is_keyed_ ? world.width : 0) {
    lanes_.push_back(std::make_unique<Lane>(*this));
}

Search::~Search() = default;

template <class Work>
void Search::in_chunks(uint32_t count, bool are_initial, Work work) {
    uint32_t threads = std::min(job.workers, count / 16 + 1);
    uint32_t size = std::clamp(count / (threads * 16), 1u, 256u);
    std::vector<Chunk> chunks((count + size - 1) / size);
    std::atomic<uint32_t> next{0}, last{static_cast<uint32_t>(chunks.size())};
    auto labour = [&](Lane& lane) {
        lane.ranked = store_.ranked();
        for (uint32_t index; (index = next++) < last;) {
            Chunk& chunk = chunks[index];
            uint32_t first = index * size, item = first, end = std::min(count, first + size);
            try {
                for (; item < end; ++item) work(lane, item, chunk);
            } catch (Event& caught) {
                chunk.event = std::move(caught);
            } catch (Failure& caught) {
                chunk.event = Event{Event::Failed, 0, {}, std::move(caught)};
            } catch (...) {
                last = 0;
                throw;
            }
            if (chunk.event) {
                chunk.source = are_initial ? NoState : level_starts.back() + item;
                last = 0;  // chunks are taken in order, so every earlier one is already under way
                return;
            }
            generated += chunk.generated;
            if (!are_initial) expanded += end - first;
            chunk.generated = 0;
            distinct = store_.size();
            if (store_.size() > job.max_states) throw Stopped{};
            lane.worker.poll();
        }
    };
    while (lanes_.size() < threads) lanes_.push_back(std::make_unique<Lane>(*this));
    std::list<Thread> helpers;
    for (uint32_t i = 1; i < threads; ++i) {
        helpers.emplace_back([&, i](const char* floor) {
            lanes_[i]->worker.stack_floor = floor;
            labour(*lanes_[i]);
        });
    }
    labour(*lanes_[0]);
    for (Thread& helper : helpers) helper.join();
    for (Chunk& chunk : chunks) {
        if (!event) merge(chunk, are_initial);
    }
    distinct = store_.ranked();
    if (count >= 1024) store_.sweep();
    if (count >= 1024 && !are_initial) world_.heap.sweep();  // the starter may be using it
}

void Search::merge(Chunk& chunk, bool are_initial) {
    size_t stride = is_keyed_ ? 2 + world_.width : 2;
    for (size_t i = 0; i < chunk.claims.size(); i += stride) {
        uint32_t id = chunk.claims[i];
        if (store_.parent(id) != chunk.claims[i + 1]) continue;
        if (are_initial) store_.parent(id) = NoState;
        if (is_keyed_) std::copy_n(&chunk.claims[i + 2], world_.width, store_.state(id));
        store_.give_rank(id);
    }
    // A target was claimed in this chunk or an earlier one, so it has its rank by now.
    Value last_letter = Unset;
    uint32_t number = 0;
    for (size_t i = 0; i < chunk.edges.size(); i += 3) {
        if (Value letter = chunk.edges[i + 2]; letter != last_letter) {
            auto [entry, is_new] = letter_numbers_.try_emplace(letter, letters.size());
            if (is_new) letters.push_back(letter);
            last_letter = letter, number = entry->second;
        }
        edges.insert(edges.end(), {chunk.edges[i], store_.rank(chunk.edges[i + 1]), number});
    }
    generated += chunk.generated;
    event = std::move(chunk.event);
    event_source = chunk.source;
    chunk = Chunk();
}

void Search::admit_initial(const Successors& batch, const char* floor) {
    lanes_[0]->worker.stack_floor = floor;
    in_chunks(batch.size(), true, [&](Lane& lane, uint32_t item, Chunk& chunk) {
        const Value* state = batch.rows.data() + size_t{item} * world_.width;
        ++chunk.generated;
        lane.stepper.enter(nullptr, 0);
        lane.worker.reseed(item);
        lane.visit(state, store_.hash(state), item, false, chunk);
    });
    initial_states = store_.ranked();
}

void Search::run(Worker& starter) {
    Starts starts(*this, starter.stack_floor);
    try {
        Stepper(starter, job).generate(nullptr, 0, NoState, starts);
        starts.finish();
    } catch (Failure& failure) {
        if (!starts.finish()) event = Event{Event::Failed, 0, {}, std::move(failure)};
    } catch (...) {
        if (!starts.wait()) throw;
    }
    for (uint32_t first = 0; !event && first < store_.ranked();) {
        level_starts.push_back(first);
        ++covered_depth;
        level_end = store_.ranked();
        uint32_t count = level_end - first;
        in_chunks(count, false, [&](Lane& lane, uint32_t item, Chunk& chunk) {
            lane.expand(first + item, chunk);
        });
        first += count;
    }
    is_complete = !event;
}

Row Search::state(uint32_t rank) const {
    if (rank >= store_.ranked()) throw std::out_of_range("no such state");
    const Value* row = store_.state(store_.id_at(rank));
    return {row, row + world_.width};
}

std::vector<uint32_t> Search::path_to(uint32_t rank) const {
    std::vector<uint32_t> path;
    for (; rank != NoState; rank = store_.parent(store_.id_at(rank))) path.push_back(rank);
    return {path.rbegin(), path.rend()};
}

Step Search::step(Worker& w, uint32_t from, const Row& to) const {
    if (from == NoState) return Stepper(w, job).retrace(nullptr, 0, NoState, to);
    auto level =
        std::upper_bound(level_starts.begin(), level_starts.end(), from) - level_starts.begin();
    return Stepper(w, job).retrace(state(from).data(), static_cast<uint32_t>(level), from, to);
}

std::vector<Step> Search::trace(Worker& w, uint32_t rank, const Row& last) const {
    std::vector<Step> steps;
    uint32_t from = NoState;
    for (uint32_t to : path_to(rank)) steps.push_back(step(w, std::exchange(from, to), state(to)));
    if (!last.empty()) steps.push_back(step(w, from, last));
    return steps;
}

Row Search::follow(const char* floor, const Row& from, uint32_t level, uint32_t rank,
                   uint32_t letter) {
    lanes_[0]->worker.stack_floor = floor;
    return lanes_[0]->follow(from, level, store_.id_at(rank), letters.at(letter));
}

uint32_t Search::expanded_ranks() const {
    if (is_complete) return store_.ranked();
    return event_source == NoState ? 0 : event_source + (event->type == Event::Stuck);
}

std::vector<int32_t> Search::labelled(const char* floor) {
    lanes_[0]->worker.stack_floor = floor;
    std::vector<int32_t> steps;
    for (uint32_t rank = 0, level = 0; rank < expanded_ranks(); ++rank) {
        level += level < level_starts.size() && level_starts[level] == rank;
        lanes_[0]->worker.poll();
        lanes_[0]->label(rank, level, steps);
    }
    return steps;
}

std::map<uint32_t, uint64_t> Search::taken() const {
    std::map<uint32_t, uint64_t> counts;
    for (const auto& lane : lanes_) {
        for (uint32_t label = 0; label < lane->taken.size(); ++label) {
            if (lane->taken[label]) counts[label] += lane->taken[label];
        }
    }
    return counts;
}

std::vector<uint64_t> Search::hoped() const {
    std::vector<uint64_t> sums(lanes_[0]->stepper.hoped.size());
    for (const auto& lane : lanes_) {
        for (size_t i = 0; i < sums.size(); ++i) sums[i] += lane->stepper.hoped[i];
    }
    return sums;
}

}  // namespace explorer
